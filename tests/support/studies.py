"""Running real studies as a user does, and looking at what they leave."""

import ctypes
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import optuna
import psutil
import pytest
import yaml

from study.folder import Folder
from study.tracking import tracker
from study.trials import journal, records
from tests.support.waiting import PATIENCE, wait_for

os.environ.update(tracker.ENVIRONMENT)

BIN = Path(sys.executable).parent
TINY = {"steps": 8, "width": 4, "batch_size": 4, "clean": False}
CLONE_NEWNET = 0x40000000


def tiny_space(**changes):
    search = {"nu": {"low": 0.3, "high": 1}, "latent_dim": {"low": 4, "high": 16, "log": True}}
    space = {"trials": 6, "finalists": 2, "defect_share": 0.464, "fixed": TINY, "search": search}
    space["pruning"] = {"first_check": 2}
    return space | {"retrain": False} | changes


def has_namespaces():
    probe = "unshare --net --pid --mount --fork ip link set lo up"
    return subprocess.run(probe, shell=True, capture_output=True).returncode == 0


needs_root = pytest.mark.skipif(not has_namespaces(), reason="needs root, for namespaces")


@contextmanager
def loopback_only():
    """Move this thread, and all that it starts, to a network of its own, if root."""
    if not has_namespaces():
        yield
        return
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as original:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(original.fileno(), CLONE_NEWNET) == 0


def environment(home, **changes):
    """A user's: no settings for Ray or MLflow, no sign of a test, and no way to a real cluster."""
    unset = ("MLFLOW_", "RAY_", "TUNE_", "PYTEST_", "GITHUB_", "AWS_")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(unset) and k != "CI"}
    kept = {k: v for k, v in kept.items() if not k.lower().endswith("_proxy")}
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    return kept | {"HOME": str(home), "RAY_TMPDIR": str(home), "PATH": path} | changes


def family(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def living(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [each for each in processes if lives(each)]


def kill(processes):
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    wait_for(lambda: not living(processes))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(command, port, folder, **settings):
    """Run one of MLflow's servers, with the settings that docs/study.md gives for them."""

    def answers():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1) as connection:
            connection.sendall(b"GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n")
            return b" 200 " in connection.recv(100)

    lean = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    env = environment(folder, **tracker.ENVIRONMENT, **lean, **settings)
    command = [BIN / "mlflow", *command, "--port", str(port), "--workers", "1"]
    process = subprocess.Popen(command, cwd=folder, env=env)
    try:
        wait_for(answers, process)
        yield f"http://127.0.0.1:{port}"
    finally:
        kill(family(process))


class Study:
    """`python -m study.search`, run in the folder `home`."""

    def __init__(self, home, space, data=None, name="tiny", **env):
        self.home, self.env = home, environment(home, **env)
        self.folder = Folder(home / "studies" / f"{name}-{data.stem if data else 'simulated'}")
        (home / f"{name}.yaml").write_text(yaml.safe_dump(space, sort_keys=False))
        self.command = [sys.executable, "-m", "study.search", "--space", f"{name}.yaml"]
        self.command += ["--data", str(data)] if data else []
        self.uri = env.get("MLFLOW_TRACKING_URI", f"sqlite:///{home}/mlflow.db")

    def start(self, *options, under=()):
        return subprocess.Popen(
            [*under, *self.command, *options],
            cwd=self.home,
            env=self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def run(self, *options, status=0, under=()):
        return finish(self.start(*options, under=under), status)

    def trials(self, *states, stage=journal.SEARCH):
        with suppress(KeyError, FileNotFoundError):
            self.folder.journal.stat()
            storage = journal.open_journal(self.folder.journal)
            study = optuna.load_study(study_name=stage, storage=storage)
            return records.read(study, *states)
        return []

    def ended(self):
        return self.trials(*records.ENDED)

    def under_way(self):
        return [t for t in self.trials("running") if t.attempt]

    def summary(self):
        return json.loads(self.folder.summary.read_text())

    def client(self):
        from mlflow import MlflowClient

        return MlflowClient(self.uri)

    def runs(self, tag="trial"):
        """The runs that have `tag`: by default, those of the search."""
        experiment = self.client().get_experiment_by_name(self.folder.experiment())
        found = self.client().search_runs([experiment.experiment_id]) if experiment else []
        return [run for run in found if tag in run.data.tags]

    def assert_whole(self, total, earlier=()):
        """Nothing is lost, changed, doubled or left running, in the journal or in MLflow."""
        trials = self.trials()
        assert [t.state in records.ENDED for t in trials] == [True] * total
        assert all(trials[t.number] == t for t in earlier)
        assert len({json.dumps(t.job.settings) for t in trials}) == total
        assert sum(self.summary()["trials"].values()) == total
        self._assert_mirrored(trials, "trial")
        self._assert_mirrored(self.trials(stage=journal.RETRAIN), "retraining")
        ranked = sorted(self.runs("finalist"), key=lambda run: int(run.data.tags["finalist"]))
        for rank, (run, each) in enumerate(zip(ranked, self.summary()["finalists"], strict=True)):
            assert run.data.tags["finalist"] == str(rank + 1)
            assert run.info.run_name.startswith(each["name"])
            assert run.data.params["steps"] == str(each["params"]["steps"])
            assert run.data.metrics["val_f1"] == each["seeds"][0]["val_f1"]
            assert run.data.metrics["test_f1"] == each["test"]["f1"]
            files = [file.path for file in self.client().list_artifacts(run.info.run_id)]
            assert ("report.html" in files) == (rank == 0)
        models = self.client().search_logged_models([ranked[0].info.experiment_id])
        assert len({model.source_run_id for model in models}) == len(models)
        winners = [model.source_run_id for model in models if "winner" in model.tags]
        assert winners == [ranked[0].info.run_id]

    def _assert_mirrored(self, trials, tag):
        runs = sorted(self.runs(tag), key=lambda run: int(run.data.tags[tag]))
        assert [int(run.data.tags[tag]) for run in runs] == list(range(len(trials)))
        for trial, run in zip(trials, runs, strict=True):
            state = trial.state
            status = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}[state]
            assert (run.data.tags["state"], run.info.status) == (state, status)
            if state != "failed":
                curve = self.client().get_metric_history(run.info.run_id, "val_f1")
                logged = sorted((point.step, point.value) for point in curve)
                assert logged == [(c.step, c.val_f1) for c in trial.checks]


def finish(process, status=0):
    """Wait for a study to end with `status`, and return what it printed."""
    try:
        output = process.communicate(timeout=PATIENCE)[0]
    except subprocess.TimeoutExpired:
        kill(family(process))
        raise
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output
