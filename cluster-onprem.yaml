# A Ray cluster on your own machines. Fill in the addresses, the user and the key, then run
# `ray up cluster-onprem.yaml --no-config-cache`. See docs/cluster.md.
#
# Each machine needs sshd, rsync, and `python3.14` with its venv module. Ray listens on all
# their interfaces, so keep them behind a firewall. Any Ray already running on them is stopped.
cluster_name: wmocc-onprem

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

# Ray copies this key to the head, which sets up the workers. Make one for this cluster alone.
auth:
  ssh_user: wmocc
  ssh_private_key: ~/.ssh/wmocc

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
head_setup_commands: [bash ~/wmocc/src/cluster/node.sh install]
worker_setup_commands: [bash ~/wmocc/src/cluster/node.sh install]
# Ray's newer autoscaler counts the head as a worker here, and so never starts the last machine.
head_start_ray_commands: [RAY_enable_autoscaler_v2=0 bash ~/wmocc/src/cluster/node.sh head]
worker_start_ray_commands: [bash ~/wmocc/src/cluster/node.sh worker]
