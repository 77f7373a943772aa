# A Ray cluster on AWS: a head, and up to four spot workers of four L4 GPUs each.
# First create its security group and role from cluster/aws.yaml. See docs/cluster.md.
#
# Cost at full size: about $18.80 an hour at on-demand prices (4 x $4.60 + $0.38), which spot
# prices do not exceed, plus disks. Check today's prices. The head runs until `ray down`.
cluster_name: wmocc
max_workers: 4
upscaling_speed: 4.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b,us-west-2c
  cache_stopped_nodes: false  # terminate, so that no disk with wafers on it lingers

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      <<: &every_node
        # AWS's current Deep Learning Base image: Ubuntu 24.04 with NVIDIA's driver.
        ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
        # Put the stack's SecurityGroupId here. Without an id, Ray may choose another VPC and make
        # a group of its own there, with SSH open to the world.
        SecurityGroupIds: [sg-from-the-stack]
        MetadataOptions: {HttpTokens: required}
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
      InstanceType: m6i.2xlarge
      IamInstanceProfile: {Name: wmocc-head}  # or Ray makes one with all of EC2 and S3
  gpu_worker:
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config:
      <<: *every_node
      InstanceType: g6.12xlarge
      InstanceMarketOptions: {MarketType: spot}

# A new machine is still updating its packages, so wait for it to finish.
initialization_commands:
  - cloud-init status --wait || true
  - sudo apt-get -q update && sudo apt-get -qy -o DPkg::Lock::Timeout=600 install pipx
  - pipx run uv python install 3.14  # into ~/.local/bin; the image's own Python is too old

# Only the code goes to the nodes: no data, no results. Run `ray up` from this folder.
file_mounts:
  ~/wmocc/src/cluster: cluster
  ~/wmocc/src/search_spaces: search_spaces
  ~/wmocc/src/study: study
  ~/wmocc/src/wmocc: wmocc
  ~/wmocc/src/.python-version: .python-version
  ~/wmocc/src/constraints.txt: constraints.txt
  ~/wmocc/src/pyproject.toml: pyproject.toml
  ~/wmocc/src/LICENSE: LICENSE
  ~/wmocc/src/README.md: README.md
rsync_exclude: [__pycache__]

# All are given, even when empty, since Ray fills a missing one with its own defaults.
setup_commands: []
head_setup_commands: [bash ~/wmocc/src/cluster/node.sh install boto3]
worker_setup_commands: [bash ~/wmocc/src/cluster/node.sh install]
head_start_ray_commands: [bash ~/wmocc/src/cluster/node.sh head]
worker_start_ray_commands: [bash ~/wmocc/src/cluster/node.sh worker]
