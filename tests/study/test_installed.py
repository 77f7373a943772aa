"""The study as someone without a checkout gets it."""

import pytest

from tests.support.installs import install
from tests.support.studies import Study, finish, tiny_space
from tests.support.waiting import wait_for
from wmocc import read


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_shipped_space_and_a_whole_study(tmp_path, source, tidy):
    python = install(tmp_path, source, "study")
    prior = Study(tmp_path, {}, name="prior")
    (tmp_path / "prior.yaml").unlink()
    prior.command = [python, "-m", "study.search", "--space", "prior"]
    process = prior.start()
    wait_for(lambda: any(t.checks for t in prior.trials()), process)  # the rest takes minutes
    process.terminate()
    assert "say nothing about real wafers" in finish(process, 130)

    if source == "wheel":  # pip builds the same wheel from git
        study = Study(tmp_path, tiny_space(trials=1))
        study.command[0] = python
        assert "say nothing about real wafers" in study.run().rpartition("Flag everything")[2]
        study.assert_whole(1)
        assert study.summary()["data"]["simulated"] is True
        assert len(read(study.folder.simulated)) == 6000
        assert "simulated" in study.folder.report.read_text()
        assert [run.data.tags["data"] for run in study.runs()] == ["simulated"]
