import json
from dataclasses import fields

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.support import ROOT
from wmocc import Wafers, WmoccError
from wmocc.cli import app
from wmocc.io import read, write_parquet
from wmocc.io.inspection import inspect
from wmocc.io.options import ReadOptions

DIES = "lot,wafer,product,x,y,bin\nA\x1b,007,P,0,0,7\nA\x1b,007,P,0,0,2\nA\x1b,007,P,1,0,10\n"


def wmocc(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_inspect(file):
    facts = json.loads(wmocc("inspect", file(DIES), "--pass-bins", "1,2", "--json"))
    expected = {"wafers": 1, "lots": 1, "dies": 2, "failing": 1, "retests": 1}
    assert expected.items() <= facts.items()
    assert (facts["labels"], facts["grids"]) == ({"unlabelled": 1}, {"1 x 2": 1})
    text = wmocc("inspect", file(DIES), "--pass-bins", "1,2")
    assert "Pass bins  2 (1)\nFail bins  7 (1), 10 (1)" in text
    assert "50.0%" in text and "\x1b" not in text


def test_oddities(tmp_path):
    usual = np.random.default_rng(0).integers(1, 3, (12, 12))
    maps = [usual, np.pad(usual, 9), np.full((12, 12), 2), np.eye(12, dtype=int)]
    wafers = Wafers.from_maps(maps, wafer="abcc", label=["none", "Loc", "", ""])
    write_parquet(wafers, tmp_path / "a.parquet")
    assert inspect(tmp_path / "a.parquet")["odd"] == [
        "Every die fails: wafer c",
        "No die fails: wafer c",
        "Fewer than 100 dies: wafer c",
        "Most of the grid is untested: wafer c",
        "The lot and name of an earlier wafer: wafer c",
        "The same map as an earlier wafer: wafer b",
        "The same map as an earlier wafer, but another label: wafer b",
    ]


def test_convert_keeps_names_and_labels(tmp_path, file):
    labels = file("wafer,label\n7,Loc\n", "labels.csv")
    wmocc("convert", file(DIES), "--labels", labels, "--pass-bins", 2, "--out", tmp_path / "a.pq")
    wafers = read(tmp_path / "a.pq")
    assert (*wafers.wafer, *wafers.product, *wafers.label) == ("007", "P", "Loc")
    assert wafers[0].tolist() == [[1, 2]]


def test_convert_harms_no_file(tmp_path, file):
    out = tmp_path / "a.parquet"
    wmocc("convert", file(DIES), "--out", out)
    (tmp_path / "link.parquet").symlink_to(out)
    broken = file(DIES + "A,1,P,x,0,1\n", "broken.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for data, target, words in [
        (out, out, "one of the inputs"),
        (out, tmp_path / "link.parquet", "one of the inputs"),
        (tmp_path, out, "one of the inputs"),
        (out, broken, "ends in .parquet"),
        (broken, out, "Row 5"),
    ]:
        with pytest.raises(WmoccError, match=words):
            wmocc("convert", data, "--out", target)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_docs_name_every_option():
    page = (ROOT / "docs/data-formats.md").read_text("utf-8")
    for option in fields(ReadOptions):
        assert f"--{option.name.replace('_', '-')}" in page


def test_inspect_shows_steps_dates_and_incomplete_wafers(file):
    rows = [f"P,A,1,CP1,2026-01-02,{x},0,1" for x in range(9)] + ["P,A,1,CP2,2026-02-03,0,0,1"]
    text = wmocc("inspect", file("\n".join(["product,lot,wafer,step,date,x,y,bin", *rows])))
    assert "CP1 (1), CP2 (1)" in text and "2026-01-02 to 2026-02-03" in text
    assert "Incomplete, with dies that were not tested: wafer A 1" in text
    assert "earlier wafer" not in text
