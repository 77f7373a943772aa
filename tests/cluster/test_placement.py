"""Studies on a cluster of several Ray nodes, whose GPUs are only logical."""

import json
import secrets
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest
import torch

from tests.cluster.machines import sh
from tests.support import ROOT
from tests.support.studies import (
    BIN,
    TINY,
    Study,
    environment,
    family,
    finish,
    kill,
    needs_root,
    tiny_space,
)
from tests.support.waiting import wait_for

pytestmark = needs_root  # so that these nodes listen on a network of their own
HOST = "192.0.2.10"


class Cluster:
    def __init__(self, home):
        self.home, self.nodes = home, []
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self.settings = {"RAY_USAGE_STATS_ENABLED": "0"}
        self.settings["RAY_USAGE_STATS_REPORT_URL"] = "disabled://"
        self.settings["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        self.env = environment(home, **self.settings)

    def add(self, *options):
        log = self.home / f"node{len(self.nodes)}.log"
        command = [BIN / "ray", "start", "--block", "--object-store-memory=100000000", *options]
        with log.open("w") as file:
            node = subprocess.Popen(command, env=self.env, cwd=self.home, stdout=file, stderr=file)
        self.nodes.append(node)
        wait_for(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()

    def add_worker(self):
        self.add(f"--address={HOST}:6379", "--num-cpus=4", "--num-gpus=2")


@pytest.fixture(scope="module")
def cluster(private_network):
    sh(f"""
        ip link add lan type bridge; ip addr add {HOST}/24 dev lan; ip link set lan up
        ip route add default via 192.0.2.1
    """)
    with tempfile.TemporaryDirectory() as home:  # short enough for Ray's sockets
        cluster = Cluster(Path(home))
        try:
            cluster.add("--head", "--num-cpus=1", "--num-gpus=0")
            yield cluster
        finally:
            kill([process for node in cluster.nodes for process in family(node)])


def test_a_request_that_cannot_be_met_is_an_error(cluster, data):
    study = Study(cluster.home, tiny_space(), data, "greedy", **cluster.settings)
    output = study.run("--address", f"{HOST}:6379", "--gpus", "1", status=1)
    assert "No node has room for a trial, which asks for 1 CPU and 1 GPU" in output
    assert study.trials() == []


def test_a_submitted_job_runs_a_study(cluster, data):
    study = Study(cluster.home, tiny_space(trials=1, fixed=TINY), data, "job", **cluster.settings)
    submit = [BIN / "ray", "job", "submit", "--address", "http://127.0.0.1:8265", "--"]
    assert "Joining Ray" in study.run(under=submit)
    study.assert_whole(1)


def test_every_gpu_is_used_as_nodes_join_and_each_trial_sees_only_its_own(cluster):
    cluster.add_worker()
    seen = cluster.home / "seen"
    seen.mkdir()
    driver = subprocess.Popen(
        [sys.executable, ROOT / "tests" / "cluster" / "gpu_driver.py", seen],
        env=cluster.env,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    wait_for(lambda: len(list(seen.iterdir())) == 2, driver)
    cluster.add_worker()
    assert json.loads(finish(driver).splitlines()[-1]) == {"complete": 4, "failed": 1}

    trials = [json.loads(path.read_text()) for path in seen.iterdir()]
    assert len({(trial["node"], trial["visible"]) for trial in trials}) == 4
    assert Counter(trial["visible"] for trial in trials) == {"0": 2, "1": 2}
    assert all(trial["gpus"] == [trial["visible"]] for trial in trials)


def test_trials_share_each_gpu_and_say_if_it_cannot_be_used(cluster, data):
    if len(cluster.nodes) == 1:
        cluster.add_worker()
    study = Study(cluster.home, tiny_space(trials=2), data, "shared", **cluster.settings)
    output = study.run("--address", f"{HOST}:6379")
    assert "each with 1 CPU and 0.5 GPU" in output
    assert ("run on the CPU" in output) != torch.cuda.is_available()
    assert all(len(each.attempt.gpus) == 1 and each.state == "complete" for each in study.trials())
