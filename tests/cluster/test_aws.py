"""`cluster.yaml` against Ray's own AWS code, with moto in place of AWS."""

import boto3
import pytest
import yaml
from moto import mock_aws

from tests.support.studies import ROOT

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
        yield bootstrap_aws(load("cluster.yaml"))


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
