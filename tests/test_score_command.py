"""`wmocc score` and `wmocc evaluate`, from file to file."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from wmocc.cli import app
from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.io import write_parquet
from wmocc.verdicts import table


@pytest.fixture
def some(wafers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_parquet(some := wafers.take(slice(150)), "a.parquet")
    return some


@pytest.fixture
def wmocc(detector_folder, some):
    def run(line):
        command, *rest = line.split()
        result = CliRunner().invoke(app, [command, str(detector_folder), *rest], None, None, False)
        assert result.exit_code == 0, result.output
        return result

    return run


def columns(text):
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


def written(*names):
    file, wafers = io.StringIO(), Wafers.from_maps([[[1]]] * len(names), lot=names, wafer=names)
    table.write(file, table.facts(wafers))
    found = columns(file.getvalue())
    assert found["lot"] == found["wafer"]
    return found["lot"]


def test_the_csv_has_a_row_for_each_wafer_in_order(wmocc, some, detector, tmp_path):
    write_parquet(some.take(slice(3)), "b.parquet")
    said = wmocc("score b.parquet a.parquet").stderr
    found = columns((tmp_path / "scores.csv").read_text())
    both = some.take(np.r_[:3, :150])
    assert list(found)[:6] == ["lot", "wafer", "dies", "failing", "score", "defective"]
    assert (found["lot"], found["wafer"]) == (list(both.lot), list(both.wafer))
    assert found["dies"] == [str(np.sum(each > 0)) for each in both]
    assert found["failing"] == [str(np.sum(each == 2)) for each in both]
    assert np.array(found["score"], float) == pytest.approx(detector.decision_function(both), 1e-3)
    assert found["defective"] == list(map(str, detector.predict(both)))
    assert f"Flagged {detector.predict(both).sum()} of 153 wafers" in said
    assert "false alarms per 100 good wafers" in said


def test_options_set_the_threshold(wmocc, detector):
    rate = detector.threshold_for(0.3)
    for option, threshold in [("--threshold 0", 0), ("--false-alarms 0.3", rate)]:
        found = columns(wmocc(f"score a.parquet --out - {option}").stdout)
        assert found["defective"] == [str(int(float(s) > threshold)) for s in found["score"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score a.parquet --threshold 1 --false-alarms 0.1", "only one"),
        ("score a.parquet --threshold nan", "finite"),
        ("score a.parquet --false-alarms 5", "between 0 and 1"),
        ("score a.parquet --out a.parquet", "exists and is not"),
        ("score . --out a.parquet", "exists and is not"),
        ("score a.parquet --report ./a.parquet", "exists and is not"),
        ("score a.parquet --out .", "is a folder"),
        ("score a.parquet --lots a.parquet", "exists and is not"),
        ("score a.parquet --report a.parquet/page.html", "cannot be written"),
        ("score a.parquet --device gpu", "device is"),
        ("score a.parquet --out x --report x", "its own file"),
        ("evaluate a.parquet --report a.parquet", "exists and is not"),
        ("evaluate a.parquet --defect-share 46.4", "between 0 and 1"),
    ],
)
def test_mistakes_are_refused_and_write_nothing(wmocc, tmp_path, line, message):
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    with pytest.raises(WmoccError, match=message):
        wmocc(line)
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_a_folder_can_be_scored_again_with_its_results_inside(wmocc):
    for _ in range(2):
        assert "of 150 wafers" in wmocc("score . --report page.html").stderr


def test_a_broken_file_leaves_the_old_csv(wmocc, tmp_path):
    wmocc("score a.parquet")
    old = (tmp_path / "scores.csv").read_text()
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:500])
    with pytest.raises(WmoccError, match=r"b\.parquet"):
        wmocc("score a.parquet b.parquet")
    assert (tmp_path / "scores.csv").read_text() == old


def test_scoring_imports_nothing_that_it_does_not_need(some, detector_folder):
    program = "import sys, wmocc.cli; wmocc.cli.app(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", program, "score", detector_folder, "a.parquet"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "onnx", "pandas", "scipy", "matplotlib", "ray", "mlflow"} & set(loaded)
    assert not [name for name in loaded if name.startswith(("wmocc.training", "wmocc.synthesis"))]


def test_formulas_are_neutralised_and_ordinary_names_kept():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r1", "＝1", "-1\n"]
    assert written(*formulas) == ["'" + each for each in formulas]
    ordinary = ["007", "GAL-LOT-02", "-3", "", "a,b", 'say "hi"', "a\rb\n=1", "晶圓", "a=b"]
    assert written(*ordinary) == ordinary


@given(st.text(st.sampled_from('=+-@ ",;\r\n\ta1') | st.characters(codec="utf-8")))
def test_any_name_stays_one_harmless_cell(name):
    [cell] = written(name)
    assert cell in (name, "'" + name)
    assert not cell.lstrip().startswith(("=", "@"))


def test_evaluate_agrees_with_the_csv_and_counts_unlabelled_wafers(wmocc, some):
    write_parquet(replace(some, label=np.where(np.arange(150) < 7, "", some.label)), "b.parquet")
    flagged = np.array(columns(wmocc("score b.parquet --out -").stdout)["defective"], int)
    found = json.loads(wmocc("evaluate b.parquet --json").stdout)
    assert found["f1"] == pytest.approx(f1_score(some.is_defective[7:], flagged[7:]))
    assert found["unlabelled"] == 7
    shown = wmocc("evaluate b.parquet --defect-share 0.464")
    assert all(each in shown.stdout for each in ("46.4%", "0.634", f"{found['auroc']:.3f}"))
    assert f"macro-F1 {found['naming']['macro_f1']:.3f}" in shown.stdout
    assert next(iter(found["products"])) in shown.stdout
    assert all(each in shown.stderr for each in ("7 unlabelled wafers", "WM-811K's classes"))


def test_evaluate_says_what_it_can_of_one_class_or_no_labels(wmocc, some):
    write_parquet(some.take(some.is_normal), "normal.parquet")
    shown = wmocc("evaluate normal.parquet")
    assert "False alarms" in shown.stdout
    assert "Precision" not in shown.stdout
    assert json.loads(wmocc("evaluate normal.parquet --json").stdout)["f1"] is None
    write_parquet(Wafers.from_maps(some), "bare.parquet")
    with pytest.raises(WmoccError, match="--labels"):
        wmocc("evaluate bare.parquet")


def test_both_commands_write_a_page(wmocc, some, detector, page, tmp_path):
    said = wmocc("score a.parquet --report scores.html").stderr
    page.goto((tmp_path / "scores.html").as_uri())
    page.click("#tab-wafers[href]")
    expect(page.locator(".card canvas")).to_have_count(48)
    assert f"Expect {page.inner_text('#alarms')} false alarms" in said.replace("at most ", "")
    expect(page.locator("#flagged-wafers")).to_have_text(str(detector.predict(some).sum()))
    expect(page.locator("main")).to_contain_text("WM-811K's classes")
    found = json.loads(wmocc("evaluate a.parquet --json --report results.html").stdout)
    page.goto((tmp_path / "results.html").as_uri())
    expect(page.locator("tr.winner")).to_contain_text(f"{found['f1']:.3f}")
    expect(page.locator("#names")).to_contain_text(f"{found['naming']['accuracy']:.3f}")
    expect(page.locator("#products tbody th")).to_have_text(list(found["products"]))
