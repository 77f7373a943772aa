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
from wmocc.settings import FAMILIES
from wmocc.synthesis.defects import add_defects
from wmocc.synthesis.draws import Draws
from wmocc.synthesis.normals import discs, normal_maps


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
    before = normal_maps(discs(40, 28, draw), draw)
    after, _ = add_defects(before, [family], draw.generator)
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
    before = normal_maps(discs(side, side // 2, draw), draw)
    after, shows = add_defects(before, [family], draw.generator)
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
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors", ".txt"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"weights": "../other"}, "missing or damaged"),
        ({"calibration": 3}, "damaged"),
        ({"settings": {"width": 8}}, "damaged"),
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
        Detector(steps=2).fit(replace(wafers, label=label))
    assert "1,200 of 1,200 unlabelled wafers join training" in caplog.text


def test_labelled_defects_never_change_the_network(wafers):
    unnamed = Wafers.from_maps(wafers, label=wafers.label)
    with_defects, without = (
        Detector(steps=10).fit(w) for w in (unnamed, unnamed.take(unnamed.is_normal))
    )
    assert np.array_equal(with_defects.decision_function(wafers), without.decision_function(wafers))
    assert without.threshold_ == pytest.approx(with_defects.threshold_for(0.01), abs=1e-5)


def fit_command(*arguments):
    command = [sys.executable, "-c", "from wmocc.cli import main; main()", "fit"]
    return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)


def test_the_command_fits_on_one_wafer_and_says_how(wafers, tmp_path):
    write_parquet(Wafers.from_maps([wafers[0]]), data := tmp_path / "one.parquet")
    done = fit_command(data, "--out", tmp_path / "d", "--set", "steps=30", "--false-alarms", 0.05)
    assert "simulated normals fill in" in done.stderr
    assert "a false-alarm rate of 5%" in done.stdout and "per 100 good wafers" in done.stdout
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
