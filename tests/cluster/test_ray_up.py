"""The steps of docs/cluster.md, with the real `ray up` over SSH."""

import shutil
import signal
import time
from pathlib import Path

import pytest
import yaml

from tests.cluster.machines import Machine, sh
from tests.support import ROOT
from tests.support.studies import TINY, Study, finish, needs_root, tiny_space
from tests.support.waiting import wait_for
from wmocc import Detector

TOOLS = ("/usr/sbin/sshd", "ssh", "ssh-keygen", "rsync", "nsenter", "ss")
pytestmark = [
    needs_root,
    pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"needs {', '.join(TOOLS)}"),
]
FILE = "cluster-onprem.yaml"
TRIALS = 18


@pytest.fixture
def machines(tmp_path, tidy):
    """At the example addresses of the shipped file, on a network that leads nowhere else."""
    config = yaml.safe_load((ROOT / FILE).read_text())
    sh(f"ssh-keygen -qt ed25519 -N '' -f {tmp_path / 'key'}")
    sh("ip link add lan type bridge && ip link set lan up")
    addresses = ["192.0.2.9", config["provider"]["head_ip"], *config["provider"]["worker_ips"]]
    names = ["laptop", "head", "worker1", "worker2"]
    laptop, *nodes = [Machine(tmp_path, *pair) for pair in zip(names, addresses, strict=True)]

    (checkout := laptop.home / "checkout").mkdir()
    for source in config["file_mounts"].values():
        copy = shutil.copytree if Path(ROOT, source).is_dir() else shutil.copy
        copy(ROOT / source, checkout / source)
    config["auth"]["ssh_user"] = "root"
    (checkout / FILE).write_text(yaml.safe_dump(config))
    for node in nodes:
        with (node.home / ".bashrc").open("a") as file:
            file.write("export RAY_START_OPTIONS='--num-cpus=1 --object-store-memory=100000000'\n")
    return laptop, *nodes


def test_a_study_uses_every_node_and_survives_losing_one(machines, data):
    laptop, head, *workers = machines

    def ray(verb, *arguments):
        return f"cd checkout && ray {verb} {FILE} {' '.join(arguments)}"

    laptop.run(ray("up", "--yes --no-config-cache"))
    shutil.copy(data, laptop.home)
    laptop.run(ray("rsync-up", f"~/{data.name} '~/'"))
    space = tiny_space(trials=TRIALS, pruning=False, fixed=TINY | {"steps": 24})
    study = Study(head.home, space, data)
    listening = head.run("ss -ltn")
    assert "127.0.0.1:8265" in listening and listening.count(":8265") == 1

    wait_for(lambda: all(worker.has_joined() for worker in workers))
    process = laptop.start(
        ray("exec", f"'python -m study.search --space tiny.yaml --data {data.name}'")
    )

    def hosts(trials):
        return {trial.attempt.host for trial in trials}

    def held_mid_trial():
        workers[0].send_signal(signal.SIGSTOP)
        time.sleep(1)  # for what it has already sent to arrive
        if not (found := [t for t in study.under_way() if hosts([t]) == {"worker1"}]):
            workers[0].send_signal(signal.SIGCONT)
        return found

    wait_for(lambda: hosts(study.ended() + study.under_way()) >= {"worker1", "worker2"}, process)
    wait_for(lambda: "worker1" in hosts(study.ended()), process)
    [lost] = wait_for(held_mid_trial, process)
    workers[0].pull_plug()
    assert "Joining Ray at 192.0.2.10" in finish(process)

    assert study.summary()["trials"] == {"complete": TRIALS, "pruned": 0, "failed": 0}
    assert hosts(study.trials()) == {"head", "worker1", "worker2"}
    assert hosts([study.trials()[lost.number]]) < {"head", "worker2"}
    assert not list(workers[1].disk.rglob("*.parquet")) + list(workers[1].home.glob("studies"))
    runs = [run for run in study.client().search_runs(["1"]) if "trial" in run.data.tags]
    assert sorted((int(run.data.tags["trial"]), run.info.status) for run in runs) == [
        (number, "FINISHED") for number in range(TRIALS)
    ]

    laptop.run(ray("rsync-down", "'~/studies/' ~/studies/"))
    Detector.load(laptop.home / "studies" / study.folder.path.name / "detector")
    laptop.run(ray("down", "--yes"))
    assert not head.has_joined()
