"""Reading, scoring, reporting and watching, with no extra installed."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support import ROOT
from tests.support.installs import install, run
from tests.support.writers import Log, disc


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_scores_a_log_to_a_page_and_names_the_extras(tmp_path, source, page):
    python = install(tmp_path, source)
    wmocc = python.with_name("wmocc")
    absent = "from importlib.util import find_spec as f; print(*map(f, ['torch', 'ray', 'mlflow']))"
    assert run(python, "-c", absent, cwd=tmp_path).split() == ["None"] * 3
    (tmp_path / "logs").mkdir()
    Log().start("7").dies(disc(9)).end("7").save(tmp_path / "logs/lot.stdf")
    run(wmocc, "score", "builtin", "logs", "--report", "page.html", "--lots", "l.csv", cwd=tmp_path)
    page.goto((tmp_path / "page.html").as_uri())
    page.click("#tab-wafers")
    expect(page.locator(".of-wafers .card")).to_contain_text(re.compile("Center|Loc"))

    stored = sorted((ROOT / "tests/detector/stored").iterdir())
    for command, code, words in (
        *(([wmocc, "score", each, "logs", "--out", "-"], 0, '"L1","7"') for each in stored),
        ([wmocc, "convert", "logs", "--out", "all.parquet"], 0, "Wrote 1"),
        ([wmocc, "watch", "builtin", "logs", "--out", "watched", "--once"], 3, "Flagged 1 of 1"),
        ([wmocc, "fit", "logs", "--out", "detector"], 1, 'pip install ".[train]"'),
        ([wmocc, "score", "builtin", "logs", "--device", "cuda"], 1, "`train` extra"),
        ([python, "-m", "study.search", "--space", "prior"], 1, 'pip install ".[study]"'),
    ):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        said = done.stdout + done.stderr
        assert done.returncode == code and words in said and "Traceback" not in said, said
