"""The study as someone without a checkout gets it."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.studies import ROOT, Study, finish, tiny_space, wait_for
from wmocc import read

SOURCES = ["pyproject.toml", "README.md", "LICENSE", "wmocc", "study", "search_spaces"]


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def install(tmp_path, source):
    """A new environment that borrows this one's dependencies, but not its copy of the project."""
    clone = tmp_path / "clone"
    clone.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, clone / name)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=clone)
        [target] = clone.glob("dist/*.whl")
    else:
        run("git", "init", cwd=clone)
        run("git", "add", ".", cwd=clone)
        run("git", "-c", "user.name=A", "-c", "user.email=a@b.test", "commit", "-m.", cwd=clone)
        target = f"git+{clone.as_uri()}"
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = tmp_path / "venv" / "bin" / "python"
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *options, target, cwd=tmp_path)
    shutil.rmtree(clone)
    found = run(python, "-c", "import study; print(study.__file__)", cwd=tmp_path)
    assert found.startswith(str(packages))
    return python


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_shipped_space_and_a_whole_study(tmp_path, source, tidy):
    python = install(tmp_path, source)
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
