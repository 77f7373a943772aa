"""A study whose leader changes on retraining, in MLflow's real store, UI and server."""

import json
import re
import secrets
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from study import manifest
from study.data import load
from study.folder import Folder
from study.space.schema import Space
from study.tracking import experiment
from study.trials.events import Completed
from study.trials.records import Check
from tests.support import chromium
from tests.support.plays import reopened
from tests.support.studies import TINY, Study, free_port, serving, tiny_space
from wmocc import Detector, read

SPACE = {"trials": 3, "retrain": {"steps": 2000}}


@pytest.fixture(scope="module")
def files(data):
    return Detector(**TINY).fit(read(data)).to_files()


@pytest.fixture
def played(tmp_path, data, files):
    """A study with nothing left to train, whose F1s are chosen. Its command then finishes it."""

    def played(**env):
        study = Study(tmp_path, tiny_space(**SPACE), data, **env)
        space = Space(**tiny_space(**SPACE))
        identity = load([data], {}, space).identity()
        manifest.claim(study.folder, space, identity, 0, manifest.Origin("tiny.yaml"))
        plan = reopened(study.folder.path, **SPACE)
        for stage, f1s in ((plan.searching, (0.9, 0.8, 0.7)), (plan.retraining, (0.6, 0.7, 0.75))):
            stage = stage()
            for f1 in f1s:
                metrics = dict.fromkeys(["f1", "recall", "accuracy"], f1)
                stage.hear(stage.ask()[0], Completed(Check(8, f1, {}), metrics, files, 1))
        return study

    return played


def browse(study, address, **options):
    """The names of the runs at `address` from the top down, having seen the other pages work."""
    root, number = re.match(r"(.*)/#/experiments/(\d+)", address).groups()
    runs = json.dumps([run.info.run_id for run in study.runs()])

    def look():
        with chromium.started() as browser:
            page = browser.new_page(viewport={"width": 1900, "height": 900}, **options)
            page.set_default_timeout(40_000)
            page.goto(address)
            page.locator("[role=gridcell][col-id*=final_val_f1]", has_text="0.75").wait_for()
            links = page.get_by_role("link", name=re.compile("^(Trial|Control)"))
            links.nth(5).wait_for()
            page.screenshot(path=study.home / "runs.png")
            rows = sorted(links.all(), key=lambda link: link.bounding_box()["y"])
            names = [link.inner_text() for link in rows]

            rows[0].click()
            page.get_by_role("link", name="trial 1", exact=True).wait_for()
            page.screenshot(path=study.home / "run.png")
            page.goto(f"{root}/#/experiments/{number}/models?workflowType=machine_learning")
            page.get_by_role("link", name="detector", exact=True).wait_for()
            page.screenshot(path=study.home / "models.png")
            page.goto(f'{root}/#/compare-runs?runs={runs}&experiments=["{number}"]')
            page.locator(".parcoords .axis-title", has_text="latent_dim").wait_for()
            return names

    with ThreadPoolExecutor() as pool:  # this thread may drive a browser on another network
        return pool.submit(look).result()


def test_the_printed_directions_show_the_winner_first(played, tmp_path):
    study, port = played(), free_port()
    command, page = re.search(r"mlflow (ui .*)\s+http://127.0.0.1:5000(\S+)", study.run()).groups()
    study.assert_whole(3)
    (tmp_path / "elsewhere").mkdir()
    with serving(shlex.split(command), port, tmp_path / "elsewhere") as url:
        assert browse(study, url + page)[:3] == [
            "Trial 1 retrained",
            "Trial 0 retrained",
            "Control",
        ]


def test_a_server_with_a_password_gets_the_study(played, tmp_path, monkeypatch):
    port, password = free_port(), secrets.token_hex(8)
    login = {"MLFLOW_TRACKING_USERNAME": "admin", "MLFLOW_TRACKING_PASSWORD": password}
    for name, value in login.items():
        monkeypatch.setenv(name, value)
    (home := tmp_path / "server").mkdir()
    (home / "auth.ini").write_text(
        "[mlflow]\ndefault_permission = READ\ndatabase_uri = sqlite:///auth.db\n"
        f"admin_username = admin\nadmin_password = {password}\n"
    )
    settings = {"MLFLOW_AUTH_CONFIG_PATH": "auth.ini", "MLFLOW_FLASK_SERVER_SECRET_KEY": password}
    with serving(["server", "--app-name", "basic-auth"], port, home, **settings) as url:
        study = played(MLFLOW_TRACKING_URI=url)
        assert "refuses the login: check MLFLOW_TRACKING_USERNAME" in study.run()
        study.env |= login
        output = study.run()
        assert password not in output + study.folder.mlflow_log.read_text()
        study.assert_whole(3)
        address = re.search(rf"{url}\S+", output)[0]
        user = {"username": "admin", "password": password}
        assert browse(study, address, http_credentials=user)[0] == "Trial 1 retrained"


def test_renaming_loses_nothing_and_a_copy_gets_its_own_experiment(played, tmp_path):
    study = played()
    study.run()
    client, [winner, *_] = study.client(), study.runs("finalist")
    number, runs = winner.info.experiment_id, {run.info.run_id for run in study.runs("state")}

    study.folder = Folder(study.folder.path.rename(tmp_path / "moved"))
    assert client.list_artifacts(winner.info.run_id, "plots")
    study.run("--out", "moved")
    study.assert_whole(3)
    assert {run.info.run_id for run in study.runs("state")} == runs

    client.rename_experiment(number, "Week 12")
    assert f"/experiments/{number}/" in study.run("--out", "moved")
    shutil.copytree(tmp_path / "moved", tmp_path / "copy")
    assert f"/experiments/{number}/" not in study.run("--out", "copy")
    names = {each.name.partition("-")[0] for each in client.search_experiments()}
    assert names == {"Default", "Week 12", "copy"}
    assert len(client.search_runs([number])) == len(runs)


def test_a_new_database_is_closed_before_it_is_renamed(tmp_path, monkeypatch):
    rename, still_open = Path.rename, []

    def renaming(path, target):
        still_open.append(str(path) in [each.path for each in psutil.Process().open_files()])
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", renaming)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    assert [each.name for each in experiment.connect().search_experiments()] == ["Default"]
    assert still_open == [False]
