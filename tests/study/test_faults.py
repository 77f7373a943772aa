"""Real studies, with real faults."""

import math
import os
import shutil
import signal
import subprocess

import pytest

from tests.support.studies import (
    TINY,
    Study,
    family,
    finish,
    free_port,
    kill,
    living,
    needs_root,
    serving,
    tiny_space,
)
from tests.support.waiting import wait_for
from wmocc import Detector

pytestmark = pytest.mark.usefixtures("tidy")
SLOWER = TINY | {"steps": 40}


def mid_trial(study, process):
    """Stop the driver once it has ended a trial and is in another."""
    before = len(study.ended())

    def caught():
        if len(study.ended()) > before and study.under_way():
            process.send_signal(signal.SIGSTOP)
            if study.under_way():
                return True
            process.send_signal(signal.SIGCONT)
        return False

    wait_for(caught, process)
    return family(process)


def test_ctrl_c_and_kills_at_every_stage_lose_nothing(tmp_path, data):
    study = Study(tmp_path, tiny_space(trials=12, pruning=False, fixed=SLOWER), data)
    kept = []

    process = study.start()
    wait_for(study.folder.log.exists, process)
    assert "Another study is running" in study.run(status=1)
    everyone = mid_trial(study, process)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    process.send_signal(signal.SIGCONT)
    assert "run the same command to resume" in finish(process, 130)
    wait_for(lambda: not living(everyone))
    kept += study.ended()

    process = study.start()
    everyone = mid_trial(study, process)
    process.kill()
    wait_for(lambda: all(each.name().endswith("Agent") for each in living(everyone)))
    kill(everyone)  # Ray's two idle agents would take a minute to notice
    states = [(run.data.tags["state"], run.info.status) for run in study.runs()]
    assert ("interrupted", "KILLED") in states
    assert "RUNNING" not in dict(states).values()
    kept += study.ended()

    process = study.start()
    everyone = mid_trial(study, process)
    wait_for(lambda: any(run.info.status == "RUNNING" for run in study.runs()))
    kill(everyone)
    kept += study.ended()

    process = study.start()
    [tested, *_] = wait_for(lambda: list(study.folder.finalists.glob("*/test.npz")), process)
    kill(family(process))
    when = tested.stat().st_mtime_ns
    assert not study.folder.summary.exists()

    assert "Starting Ray" not in study.run()
    study.assert_whole(12, kept)
    assert tested.stat().st_mtime_ns == when
    assert study.summary()["trials"] == {"complete": 12, "pruned": 0, "failed": 0}
    Detector.load(study.folder.detector)


@pytest.mark.parametrize("moment", ["Ray starts", "a trial runs"])
def test_sigterm_leaves_no_temporary_file_even_where_tmpdir_is_long(tmp_path, data, moment):
    (temporary := tmp_path / ("long" * 20)).mkdir()
    study = Study(tmp_path, tiny_space(trials=50, fixed=SLOWER), data, TMPDIR=str(temporary))
    del study.env["RAY_TMPDIR"]
    process = study.start()
    wait_for(lambda: list(temporary.glob("wm*/session_*/logs/gcs_server.*")), process)
    [scratch] = temporary.glob("wm*")
    if moment == "a trial runs":
        wait_for(study.ended, process)
    everyone = family(process)
    process.terminate()
    assert "run the same command to resume" in finish(process, 130)
    wait_for(lambda: not living(everyone))
    assert list(temporary.iterdir()) + list(tmp_path.rglob(".partial-*")) == []
    assert not os.path.lexists(f"/tmp/{scratch.name}")


def test_bad_trials_fail_with_their_reason_in_studies_side_by_side(tmp_path, data):
    configs = {
        "sound": {},
        "not a number": {"learning_rate": 1e30},
        "too large": {"latent_dim": 10**13},
        "<b>also</b> [bold]sound": {"nu": 0.5},
    }
    mixed = Study(tmp_path, {"fixed": TINY, "configs": configs}, data, "mixed")
    fixed = TINY | {"learning_rate": 1e30}
    hopeless = Study(tmp_path, tiny_space(trials=50, fixed=fixed), data, "hopeless")
    processes = mixed.start(), hopeless.start()

    assert "<b>also</b> [bold]sound" in finish(processes[0])
    mixed.assert_whole(4)
    assert {each["trial"] for each in mixed.summary()["finalists"]} == {0, 3, None}
    runs = {run.info.run_name: run.data for run in mixed.runs()}
    assert "diverged" in runs["not a number"].tags["reason"]
    assert "memory" in runs["too large"].tags["reason"]
    assert math.isnan(runs["too large"].metrics["val_f1"])

    assert "first 5 trials all failed. The last: Training diverged" in finish(processes[1], 1)
    assert len(hopeless.ended()) == 5
    assert "RUNNING" not in {run.info.status for run in hopeless.runs()}
    assert not hopeless.folder.detector.exists()


def test_a_trial_that_ray_kills_for_its_memory_fails_with_that_reason(tmp_path, data):
    no_memory = {"RAY_memory_usage_threshold": "0.001", "RAY_min_memory_free_bytes": "-1"}
    study = Study(tmp_path, tiny_space(trials=1, fixed=SLOWER), data, **no_memory)
    assert "No trial completed" in study.run(status=1)
    assert ["out of memory" in run.data.tags["reason"] for run in study.runs()] == [True]


def test_the_study_outlasts_a_lost_worker_and_an_absent_mlflow_server(tmp_path, data):
    port = free_port()
    uri = f"http://me:secret@127.0.0.1:{port}"
    space = tiny_space(trials=8, pruning=False, fixed=SLOWER)
    study = Study(tmp_path, space, data, MLFLOW_TRACKING_URI=uri)
    (tmp_path / "server").mkdir()

    def server():
        return serving(["server"], port, tmp_path / "server")

    process = study.start()
    everyone = mid_trial(study, process)
    lost = study.under_way()
    kill([each for each in living(everyone) if each.name().startswith("ray::Implicit")])
    with server():  # it comes up late, while the study is held, and then goes for good
        wait_for(study.runs)
    process.send_signal(signal.SIGCONT)
    output = finish(process)
    assert "MLflow is behind" in output
    assert "secret" not in output + study.folder.mlflow_log.read_text()
    assert len(study.trials("complete")) == 8
    again = [study.trials()[each.number] for each in lost]
    assert [t.attempt for t in again] != [t.attempt for t in lost]

    with server():
        output = study.run()
        assert f"http://127.0.0.1:{port}/#/experiments/" in output
        study.assert_whole(8)


@needs_root
def test_a_full_disk_is_a_clear_error_and_spoils_nothing(tmp_path, data):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    try:
        study = Study(disk, tiny_space(trials=2, finalists=1), data)
        study.run()
        results = [study.folder.summary, study.folder.report, *study.folder.detector.iterdir()]
        before, earlier = [path.read_bytes() for path in results], study.trials()
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 8192))

        for rays_files in (disk, tmp_path):
            study.env["RAY_TMPDIR"] = str(rays_files)
            output = study.run("--trials", "8", status=1)
            assert output.splitlines()[-1].startswith("Error: The disk is full")
            assert [path.read_bytes() for path in results] == before

        (disk / "filler").unlink()
        study.run("--trials", "8")
        study.assert_whole(8, earlier)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
