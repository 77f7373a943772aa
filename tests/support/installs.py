"""The project as someone without a checkout gets it."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution, distributions

from packaging.requirements import Requirement

from tests.support import ROOT

SOURCES = ["pyproject.toml", "README.md", "LICENSE", "wmocc", "study", "search_spaces"]


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def install(tmp_path, source, *extras):
    """A new environment with the project, and links to just the libraries that it declares."""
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
    python = tmp_path / "venv" / "bin" / "python"
    (tools := packages / "tools.pth").write_text(sysconfig.get_path("purelib"))  # pip, setuptools
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *options, target, cwd=tmp_path)
    tools.unlink()
    shutil.rmtree(clone)
    [own] = distributions(path=[str(packages)])
    for each in needed(own.requires, extras):
        for name in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(each.locate_file(name))
    return python


def needed(requirements, extras):
    """The installed distributions that wmocc's requirements bring in, with their own."""
    found, waiting = {}, [(each, extras) for each in requirements]
    while waiting:
        text, asked = waiting.pop()
        each = Requirement(text)
        applies = not each.marker or any(each.marker.evaluate({"extra": e}) for e in {"", *asked})
        if applies and (key := (each.name, *sorted(each.extras))) not in found:
            found[key] = None if each.name == "wmocc" else distribution(each.name)
            own = found[key].requires if found[key] else requirements
            waiting += [(line, each.extras) for line in own or []]
    return filter(None, found.values())
