"""Study folders that earlier releases left must go on opening.

Each folder in `stored` is as its release wrote it, less its logs, pictures and copies.
Add one for each new format, and never change one.
"""

import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.studies import Study
from wmocc import Detector

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", sorted(each.name for each in STORED.iterdir()))
def test_a_stored_study_keeps_its_trials_and_goes_on(version, tmp_path, tidy):
    shutil.copytree(STORED / version, tmp_path, dirs_exist_ok=True)
    space = yaml.safe_load((tmp_path / "tiny.yaml").read_text())
    study = Study(tmp_path, space, tmp_path / "wafers.parquet")
    earlier, winner = study.trials(), study.summary()["finalists"][0]
    assert "Starting Ray" not in study.run()
    assert study.summary()["finalists"][0]["name"] == winner["name"]
    assert study.summary()["finalists"][0]["test"] == pytest.approx(winner["test"])
    assert Detector.load(study.folder.detector).nu == winner["params"]["nu"]
    assert "3 trials have ended, 1 to go" in study.run("--trials", "4")
    study.assert_whole(4, earlier)
    assert study.summary()["finalists"][0]["validation"]["f1"] >= winner["validation"]["f1"]
    assert study.summary()["control"]["params"]["steps"] == winner["params"]["steps"]
