import json
import logging
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from wmocc import Detector, Wafers, WmoccError
from wmocc.io import write_parquet
from wmocc.settings import FAMILIES, Settings, checked
from wmocc.synthesis.defects import add_defects
from wmocc.synthesis.draws import Draws
from wmocc.synthesis.normals import discs, normal_sheets


def test_it_follows_scikit_learn_and_pyod(detector, wafers):
    check_is_fitted(detector)
    copy = clone(detector).set_params(nu=0.5)
    assert copy.get_params() == detector.get_params() | {"nu": 0.5}
    with pytest.raises(WmoccError, match="not fitted"):
        copy.predict(wafers)
    verdicts = detector.predict(list(wafers))
    assert verdicts[wafers.is_defective].mean() > 0.8 > 0.1 > verdicts[wafers.is_normal].mean()
    assert np.array_equal(pickle.loads(pickle.dumps(detector)).predict(wafers), verdicts)
    assert detector.predict([]).shape == (0,)


@settings(max_examples=25)
@given(st.integers(0, 1499), st.tuples(*[st.integers(0, 9)] * 4))
def test_a_score_depends_on_neither_margins_nor_company(detector, wafers, row, margins):
    alone = detector.decision_function([np.pad(wafers[row], np.reshape(margins, (2, 2)))])
    together = detector.decision_function(wafers.take(np.r_[row, :40]))
    assert alone[0] == pytest.approx(together[0], abs=1e-4)


@settings(max_examples=40)
@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([0, 0.3, 1]))
def test_any_grid_gets_a_score_and_a_heat_map(detector, height, width, rate):
    cells = 1 + (np.random.default_rng(0).random((height, width)) < rate)
    [heat] = detector.explain([cells])
    assert np.isfinite(detector.decision_function([cells])).all()
    assert heat.shape == cells.shape and heat.min() >= 0 and heat.max() <= 1


@pytest.mark.parametrize("family", ["blob", "arc", "line"])
def test_heat_lies_on_the_defect(detector, family):
    draw = Draws(300, torch.Generator().manual_seed(0))
    before = normal_sheets(discs(40, 28, draw), draw)
    before, after = (
        before[:, 0],
        add_defects(before, Settings(families=(family,)), draw.generator).sheets[:, 0],
    )
    flagged = detector.predict(after.numpy()) == 1
    before, after = before.numpy()[flagged], after.numpy()[flagged]
    heat = np.stack(detector.explain(after))
    assert heat[after != before].mean() > 3 * heat[before == 2].mean()
    hottest = heat.reshape(len(heat), -1).argmax(axis=1)
    assert (after != before).reshape(len(heat), -1)[range(len(heat)), hottest].mean() > 0.75


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("side", [16, 48])
def test_a_defect_only_fails_dies(family, side):
    draw = Draws(50, torch.Generator().manual_seed(0))
    before = normal_sheets(discs(side, side // 2, draw), draw)
    after, shows, names, parts = add_defects(before, Settings(families=(family,)), draw.generator)
    before, after = before[:, 0], after[:, 0]
    assert (names[~shows] == -1).all() and ((parts >= 0) == (after == 2))[shows].all()
    assert ((after == before) | ((before == 1) & (after == 2))).all()
    assert shows.any() and (after != before).sum((1, 2))[shows].min() >= 4


def test_saving_keeps_scores_and_a_changed_threshold(detector, detector_folder, wafers, tmp_path):
    loaded = Detector.load(detector_folder)
    assert np.array_equal(loaded.decision_function(wafers), detector.decision_function(wafers))
    assert loaded.calibration_ == detector.calibration_
    assert loaded.threshold_for(0.05) == detector.threshold_for(0.05)
    (tmp_path / "notes.txt").write_text("mine")
    Detector(steps=2).fit(wafers).save(tmp_path)
    loaded.threshold_ = 2.5
    loaded.save(tmp_path)
    assert Detector.load(tmp_path).threshold_ == 2.5
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [
        ".json",
        ".onnx",
        ".onnx",
        ".safetensors",
        ".txt",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"weights": "../other"}, "missing or damaged"),
        ({"calibration": 3}, "damaged"),
        ({"settings": {"width": 8}}, "damaged"),
        ({"threshold": float("nan")}, "finite"),
    ],
)
def test_a_damaged_detector_is_named_as_such(detector_folder, tmp_path, change, message):
    manifest = shutil.copytree(detector_folder, tmp_path / "copy") / "detector.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(WmoccError, match=message):
        Detector.load(manifest.parent)


@pytest.mark.parametrize(
    ("params", "maps", "y", "message"),
    [
        ({"nu": 2}, [[[1]]], None, "nu is 2"),
        ({}, [[[1, 3]]], None, "value 3 at row 1, column 2"),
        ({}, [[[0]]], None, "no dies"),
        ({}, [np.ones((2, 1025))], None, "limit is 1,024"),
        ({}, np.ones((5, 5)), None, "not a 2-D array"),
        ({}, [[[1]]], [-1], "y holds -1"),
        ({}, [[[1]]], [1], "no normal"),
        ({}, [], None, "no normal"),
    ],
)
def test_bad_input_is_refused(params, maps, y, message):
    with pytest.raises(WmoccError, match=message):
        Detector(**params).fit(maps, y)


def test_unlabelled_wafers_join_a_few_normals(wafers, caplog):
    label = np.where(np.arange(len(wafers)) < 300, wafers.label, "").astype(object)
    with caplog.at_level(logging.INFO, "wmocc"):
        detector = Detector(steps=2).fit(replace(wafers, label=label))
    assert detector.calibration_.presumed > 100 and "Only" not in caplog.text
    assert sum(each.wafers for each in detector.baselines_.by_step.values()) > 800


def test_labelled_defects_change_the_network_unless_it_is_one_class(wafers):
    unnamed = Wafers.from_maps(wafers, label=wafers.label)
    one_class, without, taught = (
        Detector(steps=10, learn_defects=learn).fit(each).scorer_.network.weights["mean.weight"]
        for each, learn in [
            (unnamed, False),
            (unnamed.take(unnamed.is_normal), False),
            (unnamed, True),
        ]
    )
    assert np.array_equal(one_class, without) and not np.array_equal(one_class, taught)


def test_an_assigned_threshold_is_checked_and_described(detector_folder):
    detector = Detector.load(detector_folder)
    detector.threshold_ = 0.01
    said = detector.calibration_.describe()
    assert "Threshold 0.01: assigned" in said and "F1" not in said
    assert f"Expect {100 * detector.false_alarms_at(0.01):.1f} false alarms" in said
    with pytest.raises(WmoccError, match="finite"):
        detector.threshold_ = float("nan")


def test_the_callers_torch_settings_do_not_matter(detector, detector_folder, wafers):
    few = wafers.take(slice(40))
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad():
            assert np.isfinite(Detector(steps=2).fit(few).decision_function(few)).all()
            loaded = Detector.load(detector_folder)
            assert np.array_equal(loaded.decision_function(few), detector.decision_function(few))
        assert len(loaded.explain(few)) == 40 and torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_full_gpu_is_not_taken_for_a_damaged_detector(detector_folder, monkeypatch):
    def full(name):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr("wmocc.model.export.pick_device", full)
    with pytest.raises(WmoccError, match=r"out of memory.*--device cpu"):
        Detector.load(detector_folder, "cuda")


@pytest.mark.parametrize("high", [16, 7.5, torch.full((1, 1, 1), 16.0)])
def test_a_whole_number_never_passes_its_top(high, monkeypatch):
    draw = Draws(1, torch.Generator())
    monkeypatch.setattr(draw, "noise", lambda *shape: torch.full((1, *shape), 1 - 2**-24))
    assert draw.integer(2, high).item() == int(high)


def fit_command(*arguments):
    command = [sys.executable, "-c", "from wmocc.cli import main; main()", "fit"]
    return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)


def test_the_command_fits_on_one_wafer_and_says_how(wafers, tmp_path):
    write_parquet(Wafers.from_maps([wafers[0]]), data := tmp_path / "one.parquet")
    done = fit_command(data, "--out", tmp_path / "d", "--set", "steps=30", "--false-alarms", 0.05)
    assert "simulated normals fill in" in done.stderr
    assert "no false-alarm rate is promised" in done.stdout and "per 100" not in done.stdout
    assert Detector.load(tmp_path / "d").steps == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "step=3"], "nearest is 'steps'"),
        (["--false-alarms", 5], "less than 1"),
        (["--false-alarms", 0.1, "--defect-share", 0.1], "Give one"),
        (["--set", "learning_rate=1e9", "--set", "steps=40"], "diverged"),
    ],
)
def test_a_failed_fit_saves_nothing(wafers, tmp_path, options, message):
    write_parquet(wafers, data := tmp_path / "wafers.parquet")
    done = fit_command(data, "--out", tmp_path / "d", *options)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "d").exists()


def test_a_fit_that_cannot_start_from_the_shipped_detector_trains_for_longer():
    for each in (
        Detector(width=32),
        Detector().set_params(init="fresh"),
        checked({"backbone": "linear"}),
    ):
        assert (each.steps, each.learning_rate) == (12000, 0.0038)
    assert Detector(width=32).set_params(width=16).steps == Detector().steps < 12000
    assert Detector(steps=50).set_params(width=32).steps == 50
