"""`cluster.yaml` against Ray's own AWS code, with moto in place of AWS."""

import boto3
import pytest
import yaml
from click import ClickException
from moto import mock_aws

from tests.support import ROOT

OFFICE = "203.0.113.7/32"


def load(name):
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load((ROOT / name).read_text()))
    validate_config(config)
    return config


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """What `ray up` makes of the file, after the steps in docs/cluster.md."""
    from ray.autoscaler._private.aws.config import bootstrap_aws

    with pytest.MonkeyPatch.context() as patch, mock_aws():
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))  # Ray writes a key there
        patch.setenv("AWS_DEFAULT_REGION", "us-west-2")
        boto3.client("cloudformation").create_stack(
            StackName="wmocc",
            TemplateBody=(ROOT / "cluster" / "aws.yaml").read_text(),
            Parameters=[{"ParameterKey": "SshFrom", "ParameterValue": OFFICE}],
            Capabilities=["CAPABILITY_NAMED_IAM"],
        )
        [stack] = boto3.client("cloudformation").describe_stacks()["Stacks"]
        edited = load("cluster.yaml")
        for kind in edited["available_node_types"].values():
            assert kind["node_config"]["SecurityGroupIds"] == ["sg-from-the-stack"]
            kind["node_config"]["SecurityGroupIds"] = [stack["Outputs"][0]["OutputValue"]]
        add_another_vpc()
        yield bootstrap_aws(edited)


def add_another_vpc():
    """With public subnets that Ray would take as readily as the default VPC's."""
    ec2 = boto3.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    for number, zone in enumerate("abc"):
        place = {"CidrBlock": f"10.9.{number}.0/24", "AvailabilityZone": f"us-west-2{zone}"}
        subnet = ec2.create_subnet(VpcId=vpc, **place)["Subnet"]["SubnetId"]
        ec2.modify_subnet_attribute(SubnetId=subnet, MapPublicIpOnLaunch={"Value": True})
    # moto lists subnets oldest first, so make the default VPC's the newest.
    for old in ec2.describe_subnets()["Subnets"]:
        if old["VpcId"] != vpc:
            ec2.delete_subnet(SubnetId=old["SubnetId"])
            same = {key: old[key] for key in ("VpcId", "CidrBlock", "AvailabilityZone")}
            subnet = ec2.create_subnet(**same)["Subnet"]["SubnetId"]
            ec2.modify_subnet_attribute(SubnetId=subnet, MapPublicIpOnLaunch={"Value": True})


@pytest.fixture(scope="module")
def statements(config):
    iam = boto3.client("iam")
    profile = config["available_node_types"]["head"]["node_config"]["IamInstanceProfile"]["Name"]
    [role] = iam.get_instance_profile(InstanceProfileName=profile)["InstanceProfile"]["Roles"]
    assert [each["RoleName"] for each in iam.list_roles()["Roles"]] == [role["RoleName"]]
    assert not iam.list_attached_role_policies(RoleName=role["RoleName"])["AttachedPolicies"]
    [name] = iam.list_role_policies(RoleName=role["RoleName"])["PolicyNames"]
    document = iam.get_role_policy(RoleName=role["RoleName"], PolicyName=name)["PolicyDocument"]
    return (yaml.safe_load(document) if isinstance(document, str) else document)["Statement"]


def test_both_files_set_nodes_up_alike_and_inherit_no_command():
    aws, own = load("cluster.yaml"), load("cluster-onprem.yaml")
    starts = ["head_start_ray_commands", "worker_start_ray_commands"]
    for key in ("file_mounts", "worker_setup_commands", "worker_start_ray_commands"):
        assert aws[key] == own[key]
    for key in ("head_setup_commands", "worker_setup_commands", *starts):
        assert all("node.sh" in command for command in aws[key] + own[key])
    assert all((ROOT / source).exists() for source in aws["file_mounts"].values())
    assert "." not in aws["file_mounts"].values()


def test_only_ssh_from_the_given_addresses_reaches_any_node(config):
    kinds = config["available_node_types"].values()
    [group] = {group for kind in kinds for group in kind["node_config"]["SecurityGroupIds"]}
    [found] = boto3.client("ec2").describe_security_groups(GroupIds=[group])["SecurityGroups"]
    rules = found["IpPermissions"]
    outside = [
        (rule["IpProtocol"], rule["FromPort"], rule["ToPort"], source)
        for rule in rules
        for source in rule["IpRanges"] + rule["Ipv6Ranges"] + rule["PrefixListIds"]
    ]
    assert [(*rule[:3], rule[3]["CidrIp"]) for rule in outside] == [("tcp", 22, 22, OFFICE)]
    assert [pair["GroupId"] for rule in rules for pair in rule["UserIdGroupPairs"]] == [group]


def test_a_second_vpc_draws_no_node_and_gets_no_group(config):
    ec2 = boto3.client("ec2")
    groups = ec2.describe_security_groups()["SecurityGroups"]
    [ours] = [group for group in groups if group["GroupName"] != "default"]
    for kind in config["available_node_types"].values():
        subnets = ec2.describe_subnets(SubnetIds=kind["node_config"]["SubnetIds"])["Subnets"]
        assert {subnet["VpcId"] for subnet in subnets} == {ours["VpcId"]}


def test_nothing_starts_until_the_groups_id_is_filled_in(config):
    from ray.autoscaler._private.aws.config import bootstrap_aws

    with pytest.raises((AssertionError, ClickException)):
        bootstrap_aws(load("cluster.yaml"))
    assert len(boto3.client("ec2").describe_security_groups()["SecurityGroups"]) == 3


def test_the_head_may_change_only_this_cluster_and_workers_nothing(config, statements):
    assert "IamInstanceProfile" not in config["available_node_types"]["gpu_worker"]["node_config"]
    for statement in statements:
        for action in statement["Action"]:
            assert "*" not in action and not action.startswith(("s3:", "iam:PassRole"))
            if ":instance/" in str(statement["Resource"]):
                [value] = statement["Condition"]["StringEquals"].values()
                assert value in (config["cluster_name"], "RunInstances")
            assert statement["Resource"] != "*" or action.startswith("ec2:Describe")


@pytest.mark.filterwarnings("ignore:Could not find AMI")
def test_the_role_lists_every_call_that_scaling_up_and_down_makes(config, statements):
    from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
    from ray.autoscaler._private.aws.utils import client_cache

    provider, calls = AWSNodeProvider(config["provider"], config["cluster_name"]), set()
    clients = provider.ec2.meta.client, provider.ec2_fail_fast.meta.client
    for client in (*clients, client_cache("ec2", "us-west-2")):
        client.meta.events.register("before-call", lambda model, **_: calls.add(model.name))
    filled = provider.fillout_available_node_types_resources(config)
    worker = filled["available_node_types"]["gpu_worker"]
    assert worker["resources"]["GPU"] == 4

    [node] = provider.create_node(worker["node_config"], {"ray-node-type": "worker"}, 1)
    assert provider.non_terminated_nodes({}) == [node]
    assert provider.node_tags(node)["ray-cluster-name"] == config["cluster_name"]
    provider.set_node_tags(node, {"ray-node-status": "up-to-date"})
    provider.terminate_nodes(provider.non_terminated_nodes({}))
    assert provider.non_terminated_nodes({}) == []
    assert {"RunInstances", "CreateTags", "TerminateInstances"} <= calls
    allowed = {action for statement in statements for action in statement["Action"]}
    assert {f"ec2:{call}" for call in calls} <= allowed
    assert worker["min_workers"] == 0 < config["idle_timeout_minutes"] <= 10
