"""One small real study, with its network calls traced, and all that can be done with it."""

import json
import re
import shutil
import subprocess
from ipaddress import ip_address
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import pytest

from study.data import load
from study.space.schema import Space
from tests.support.studies import Study, free_port, needs_root, serving, tiny_space
from wmocc import Detector, read
from wmocc.evaluation import metrics

TRACED = "trace=connect,bind,listen,sendto,sendmsg,sendmmsg"
SPACE = tiny_space(retrain={"steps": 12, "seeds": 2})


@pytest.fixture(scope="module")
def study(tmp_path_factory, data):
    home = tmp_path_factory.mktemp("user")
    study = Study(home, SPACE, data)
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", TRACED, "-e", "signal=none", "-s0"]
    study.output = study.run(under=[*strace, "-o", "trace"] if shutil.which("strace") else [])
    return study


def test_the_summary_is_of_the_saved_detector(study, data):
    summary, split = study.summary(), load([data], {}, Space(**tiny_space()))
    winner, second, third = summary["finalists"]
    assert summary["data"]["simulated"] is False
    assert summary["data"]["test"] == len(split.test)
    assert winner["validation"]["f1"] >= second["validation"]["f1"]
    assert winner["validation"]["f1"] == pytest.approx(
        np.mean([each["val_f1"] for each in winner["seeds"]])
    )
    assert {each["seed"] for each in winner["seeds"]} == {0, 1}
    detector = Detector.load(study.folder.detector)
    assert detector.nu == winner["params"]["nu"]
    scores = detector.decision_function(split.test)
    found = metrics.summary(scores, split.test.is_defective, detector.threshold_, 0.464)
    assert found == pytest.approx(winner["test"])
    assert summary["control"] in (winner, second, third)
    assert summary["control"]["params"]["nu"] == Detector().nu
    assert summary["gain"]["f1"] == pytest.approx(
        winner["test"]["f1"] - summary["control"]["test"]["f1"]
    )
    assert 0 < summary["workers"]["idle_share"] < 1


def test_the_terminal_has_results_and_none_of_rays_noise(study):
    for expected in (
        "best F1",
        "Flag everything",
        "report.html",
        f"--backend-store-uri {study.uri}",
    ):
        assert expected in study.output
    assert not re.search(r"INFO|WARNING|\x1b|pid=", study.output)
    assert "INFO" in study.folder.log.read_text()
    assert study.output.index(study.summary()["answer"]) < study.output.index("Val. F1")


def test_mlflow_has_every_trial_and_only_finalists_have_test_figures(study):
    study.assert_whole(6)
    for run in study.runs("state"):
        tags = run.data.tags
        assert (tags["study"], tags["space"]) == ("tiny-wafers", "tiny.yaml")
        assert tags["data_files"].endswith("wafers.parquet")
        assert run.data.params["steps"] == ("8" if "trial" in tags else "12")
        if number := tags.get("trial", tags.get("of_trial")):
            assert float(run.data.params["nu"]) == study.trials()[int(number)].params["nu"]
        if "of_trial" in tags:
            assert study.client().get_run(tags["of_run"]).data.tags["trial"] == number
        assert {"loss_reconstruction", "loss_exposure", "seconds"} <= run.data.metrics.keys()
        assert ("test_f1" in run.data.metrics) == ("finalist" in run.data.tags)
        plots = study.client().list_artifacts(run.info.run_id, "plots")
        assert bool(plots) == ("finalist" in run.data.tags)


@needs_root
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_other_host_is_tried_and_no_port_is_open_beyond_loopback(study):
    calls = [line for line in (study.home / "trace").open() if "sa_family=AF_INET" in line]
    assert sum("bind(" in line for line in calls) > 3, "the trace missed Ray's servers"

    def stays_here(line):
        address = ip_address(re.search(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', line)[1])
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback and "htons(53)" not in line  # a resolver would pass it on

    assert [line for line in calls if not stays_here(line)] == []
    assert not list(study.home.glob("ray*")) + list(study.home.glob(".ray")), "wrote to home"


def test_a_runs_command_trains_the_same_detector(study):
    run = next(run for run in study.runs("of_trial") if run.data.params["seed"] == "1")
    subprocess.run(run.data.tags["command"], shell=True, cwd=study.home, env=study.env, check=True)
    again = Detector.load(study.home / "reproduced").validation_
    assert again == pytest.approx({name: run.data.metrics[f"val_{name}"] for name in again})


def test_the_winner_is_an_mlflow_model(study, data, monkeypatch):
    import mlflow.pyfunc

    maps = list(read(data))[::40]
    detector = Detector.load(study.folder.detector)
    expected = detector.decision_function(maps)
    assert len({each.shape for each in maps}) > 1

    monkeypatch.setenv("MLFLOW_TRACKING_URI", study.uri)
    [winner] = [run for run in study.runs("finalist") if run.data.tags["finalist"] == "1"]
    model = mlflow.pyfunc.load_model(f"runs:/{winner.info.run_id}/model")
    for given in (maps, pd.DataFrame({"map": maps})):
        assert model.predict(given)["score"].tolist() == expected.tolist()
    assert model.predict(maps)["defective"].tolist() == detector.predict(maps).tolist()

    logged = mlflow.pyfunc.load_model(f"models:/{winner.outputs.model_outputs[0].model_id}")
    assert logged.predict(maps)["score"].tolist() == expected.tolist()

    command = ["models", "serve", "-m", str(study.folder.model), "--env-manager", "local"]
    with serving(command, free_port(), study.home) as url:
        records = [{"map": each.tolist()} for each in maps]
        for body, scores in [
            ({"dataframe_records": records}, expected),
            ({"inputs": [maps[0].tolist()]}, expected[:1]),
        ]:
            headers = {"Content-Type": "application/json"}
            with urlopen(
                Request(f"{url}/invocations", json.dumps(body).encode(), headers)
            ) as reply:
                served = [each["score"] for each in json.load(reply)["predictions"]]
            assert served == pytest.approx(scores, abs=1e-5)


def test_another_seed_in_the_same_folder_is_refused(study):
    assert "--seed" in study.run("--seed", "1", status=1)


def test_a_fetched_study_is_copied_to_mlflow_without_training(study, data, tmp_path):
    fetched = Study(tmp_path, SPACE, data)
    shutil.copytree(study.folder.path, fetched.folder.path)
    assert "Starting Ray" not in fetched.run()
    fetched.assert_whole(6, study.trials())


def test_more_trials_extend_it_and_no_finalist_is_tested_twice(study):
    earlier, [winner, *_] = study.trials(), study.summary()["finalists"]
    tested = {path: path.stat().st_mtime_ns for path in study.folder.finalists.glob("*/test.npz")}
    manifest = study.folder.read_manifest()
    manifest["defaults"]["weight_decay"] = 0.07  # as if a release with this default had begun it
    study.folder.manifest.write_text(json.dumps(manifest))
    assert "6 trials have ended, 8 to go" in study.run("--trials", "14")
    assert study.trials()[-1].job.settings["weight_decay"] == 0.07
    study.assert_whole(14, earlier)
    assert {path: path.stat().st_mtime_ns for path in tested} == tested != {}
    assert study.summary()["finalists"][0]["validation"]["f1"] >= winner["validation"]["f1"]


def test_a_time_limit_ends_a_search_that_has_trials_to_spare(tmp_path, data):
    study = Study(tmp_path, tiny_space(trials=100_000, retrain={"steps": 10**6}), data)
    output = study.run("--time", "60s", "--defect-share", "0.1")
    assert "--time ended the search" in output and "less training than planned" in output
    assert study.summary()["control"]["params"]["steps"] < 10**6
    assert study.summary()["control"]["evaluation"]["defect_share"] == 0.1
