"""Study folders that earlier releases left must go on opening."""

import numpy as np
import pytest

from tests import releases
from tests.support.studies import Study
from wmocc import Detector, Wafers
from wmocc.io import write_parquet

SPACE = {
    "trials": 2,
    "finalists": 1,
    "retrain": {"steps": 10},
    "fixed": {"steps": 8, "width": 4, "latent_dim": 4, "batch_size": 4, "clean": False},
    "search": {"nu": {"low": 0.3, "high": 1}},
}


def write_wafers(path):
    y, x = np.indices((21, 21)) - 10
    maps, labels = [], []
    for number in range(200):
        scatter = ((y + 13) ** 3 * (number + 1) + (x + 17) ** 2 * (y + number)) % 211 < 15
        blob = (number % 5 == 0) & (x**2 + (y - number % 7) ** 2 < 12)
        maps.append((x**2 + y**2 <= 110) * (1 + (scatter | blob)))
        labels.append("Loc" if blob.any() else "none")
    write_parquet(Wafers.from_maps(maps, label=labels), path)
    return path


@pytest.mark.parametrize("version", releases.STUDY_FORMATS)
def test_a_stored_study_keeps_its_trials_and_goes_on(version, tmp_path, tidy):
    release = releases.unpack(releases.STUDY_FORMATS[version], tmp_path / "release")
    data = write_wafers(tmp_path / "wafers.parquet")
    Study(tmp_path, SPACE, data, **release).run()
    study = Study(tmp_path, SPACE, data)
    earlier, [winner] = study.trials(), study.summary()["finalists"]
    assert "Starting Ray" not in study.run()
    assert study.summary()["finalists"][0]["test"] == pytest.approx(winner["test"])
    assert Detector.load(study.folder.detector).nu == winner["params"]["nu"]
    assert "2 trials have ended, 1 to go" in study.run("--trials", "3")
    study.assert_whole(3, earlier)
