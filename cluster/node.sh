#!/usr/bin/env bash
# Sets up and starts a node, on AWS or on premises. `ray up` copies the code to ~/wmocc/src, then
# runs `install`, and `head` or `worker`. RAY_START_OPTIONS in ~/.bashrc adds options to either.
set -euo pipefail
source ~/wmocc/src/cluster/environment.sh
venv=~/wmocc/venv

start() {
  ray stop
  ulimit -n 65536 2> /dev/null || ulimit -n "$(ulimit -Hn)"
  # shellcheck disable=SC2086
  ray start --disable-usage-stats ${RAY_START_OPTIONS:-} "$@"
}

case "${1:-}" in
  install) # any further arguments are more packages
    python=python$(cat ~/wmocc/src/.python-version)
    [ -d "$venv/lib/$python" ] || PATH=$PATH:~/.local/bin "$python" -m venv --clear $venv
    rm -rf ~/wmocc/src/build
    $venv/bin/python -m pip install --quiet -c ~/wmocc/src/constraints.txt \
      "$HOME/wmocc/src[study]" "${@:2}"
    line='source ~/wmocc/src/cluster/environment.sh'
    grep -qsxF "$line" ~/.bashrc || printf '\n%s\n' "$line" >> ~/.bashrc
    ;;
  head)
    cd ~
    start --head --port=6379 --dashboard-host=127.0.0.1 \
      --autoscaling-config ~/ray_bootstrap_config.yaml
    ;;
  worker)
    start --address="$RAY_HEAD_IP:6379"
    ;;
  *)
    echo "usage: node.sh install [PACKAGE...] | head | worker" >&2
    exit 2
    ;;
esac
