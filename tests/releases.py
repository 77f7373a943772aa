"""Earlier releases, out of git's history, to write the files that users of them have stored."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A release that wrote each format version. Add to these, and never change one.
DETECTOR_FORMATS = {"version-1": "568c5f9d2c2eea3beefe5c46e5b1f4bc5f3222b4"}
STUDY_FORMATS = {"version-1": "568c5f9d2c2eea3beefe5c46e5b1f4bc5f3222b4"}


def unpack(commit, folder):
    """Put the release in `folder`, and return the environment in which Python imports it."""
    if subprocess.run(["git", "cat-file", "-e", commit], cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"needs git's history, for commit {commit[:7]}")
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return {"PYTHONPATH": str(folder)}
