import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.evaluation import baselines, bootstrap, breakdown, evaluate, within_noise


def labelled(labels, widths=None, **text):
    widths = [1] * len(labels) if widths is None else widths
    return Wafers.from_maps([np.ones((1, width), int) for width in widths], label=labels, **text)


def sample(count=400, seed=0, gap=1.5):
    defective = np.arange(count) % 4 == 0
    scores = np.random.default_rng(seed).normal(size=count) + gap * defective
    return labelled(np.where(defective, "Loc", "none")), scores


@settings(max_examples=30)
@given(
    rows=st.lists(st.tuples(st.sampled_from(["none", "A", "B", ""]), st.integers(-3, 3))),
    threshold=st.integers(-4, 3),
    share=st.none() | st.floats(0.01, 0.99),
)
def test_metrics_agree_with_scikit_learn(rows, threshold, share):
    labels, scores = map(np.array, zip(*rows, ("none", 0), ("A", 1), strict=True))
    result = evaluate(labelled(labels), scores, threshold, share)

    assert result.unlabelled == np.sum(labels == "")
    labels, scores = labels[labels != ""], scores[labels != ""]
    truth, flagged = labels != "none", scores > threshold
    share = share or truth.mean()
    weights = {"sample_weight": np.where(truth, share / truth.sum(), (1 - share) / (~truth).sum())}
    assert result.metrics == pytest.approx(
        {
            "accuracy": sk.accuracy_score(truth, flagged, **weights),
            "precision": sk.precision_score(truth, flagged, zero_division=0, **weights),
            "recall": sk.recall_score(truth, flagged),
            "f1": sk.f1_score(truth, flagged, **weights),
            "auroc": sk.roc_auc_score(truth, scores),
        }
    )
    counts = [result.confusion[name] for name in ("passed", "false_alarms", "missed", "caught")]
    assert counts == sk.confusion_matrix(truth, flagged).ravel().tolist()
    rows = labels != "B"
    assert result.patterns["A"] == pytest.approx(
        {
            "count": np.sum(labels == "A"),
            "recall": flagged[labels == "A"].mean(),
            "auroc": sk.roc_auc_score(truth[rows], scores[rows]),
        }
    )
    json.dumps(result.to_dict(), allow_nan=False)


def test_intervals_are_seeded_and_as_wide_as_theory_says():
    wafers, scores = sample(2000)
    result = evaluate(wafers, scores, 1, 0.464)
    assert result == evaluate(wafers, scores, 1, 0.464)
    for name, value in result.metrics.items():
        assert result.intervals[name][0] < value < result.intervals[name][1]
    recall = result.metrics["recall"]
    binomial = 2 * 1.96 * np.sqrt(recall * (1 - recall) / 500)
    assert np.ptp(result.intervals["recall"]) == pytest.approx(binomial, rel=0.12)


def test_copies_within_a_lot_do_not_narrow_an_interval():
    wafers, scores = sample(200)
    rows = np.repeat(np.arange(200), 16)
    copies = wafers.take(rows)
    alone, by_wafer, by_lot = (
        evaluate(*case, 1)
        for case in [
            (wafers, scores),
            (copies, scores[rows]),
            (replace(copies, lot=rows.astype(str).astype(object)), scores[rows]),
        ]
    )
    width = np.ptp(alone.intervals["f1"])
    assert (by_wafer.resampled, by_lot.resampled) == ("wafer", "lot")
    assert np.ptp(by_lot.intervals["f1"]) == pytest.approx(width, rel=0.15)
    assert np.ptp(by_wafer.intervals["f1"]) == pytest.approx(width / 4, rel=0.15)


def test_a_wafer_without_a_lot_is_drawn_alone_and_few_lots_are_ignored():
    units, name = bootstrap.units(np.array(["", *"abcdefghija", ""], object))
    assert (name, len(set(units)), units[1]) == ("lot", 12, units[-2])
    assert bootstrap.units(np.array([*"aabb"], object))[1] == "wafer"


def test_same_grid_auroc_exposes_a_score_that_is_grid_size():
    widths = np.repeat([1, 2, 1, 2, 3], [90, 10, 10, 80, 10])
    result = evaluate(labelled(["none"] * 100 + ["Loc"] * 100, widths), widths, 1.5)
    assert result.metrics["auroc"] > 0.9
    assert (result.same_grid_auroc, result.same_grid_defects) == (0.5, 90)
    assert evaluate(labelled(["none", "Loc"], [1, 2]), [1, 2], 0).same_grid_auroc is None


@pytest.mark.filterwarnings("error")
def test_one_class_gives_what_can_be_known():
    normal, defective = (
        evaluate(labelled([label] * 4), np.arange(4), 2.5, 0.464).to_dict()
        for label in ("none", "Loc")
    )
    unknown = dict.fromkeys(["precision", "recall", "f1", "auroc"])
    assert (normal["false_alarms"], normal["metrics"]) == (0.25, unknown | {"accuracy": 0.75})
    assert defective["false_alarms"] is None
    assert defective["metrics"] == unknown | {"accuracy": 0.25, "recall": 0.25}


def test_no_labels_are_refused():
    with pytest.raises(WmoccError, match="label"):
        evaluate(labelled(["", ""]), np.zeros(2), 0)


def test_the_fail_rate_baseline_takes_its_threshold_from_validation():
    def failing(*counts):
        maps = [[[2] * count + [1] * (10 - count)] for count in counts]
        return Wafers.from_maps(maps, label=["none", "Loc"])

    found = baselines(failing(1, 3), failing(4, 8), 0.464)
    assert found["Flag everything"].metrics["f1"] == pytest.approx(2 * 0.464 / 1.464)
    assert found["Fail rate"].threshold == pytest.approx(0.2)
    assert (found["Fail rate"].false_alarms, found["Fail rate"].metrics["auroc"]) == (1, 1)


def test_noise_is_told_from_a_real_difference():
    wafers, scores = sample(1000)
    alike = [(sample(1000, seed)[1], 0.75) for seed in range(3)]
    assert within_noise(wafers, alike, 0.464)
    assert within_noise(wafers, [(scores, 0.75)] * 2, None)
    assert not within_noise(wafers, [*alike, (sample(1000, gap=0.5)[1], 0.75)], 0.464)
    assert not within_noise(wafers, alike[:1], 0.464)


def test_pairing_finds_a_small_steady_gain():
    wafers, scores = sample(1000)
    better = scores.copy()
    better[np.flatnonzero(wafers.is_defective & (scores < 0.75))[:10]] = 9
    high = evaluate(wafers, scores, 0.75, 0.464).intervals["f1"][1]
    assert evaluate(wafers, better, 0.75, 0.464).metrics["f1"] < high
    assert not within_noise(wafers, [(scores, 0.75), (better, 0.75)], 0.464)


def test_names_match_scikit_learn_and_products_are_counted():
    rng, known = np.random.default_rng(0), ["Center", "Loc", "Scratch"]
    labels, given = rng.choice(["none", *known], 200), rng.choice([*known, "Other"], 200)
    wafers = labelled(list(labels), product=list(rng.choice(["P", "Q"], 200)))
    scores = rng.random(200)
    found = breakdown(wafers, scores, scores > 0.3, given, known)
    caught = (scores > 0.3) & (labels != "none")
    pairs = labels[caught], given[caught]
    assert found.naming.accuracy == pytest.approx(sk.accuracy_score(*pairs))
    assert found.naming.macro_f1 == pytest.approx(
        sk.f1_score(*pairs, labels=known, average="macro")
    )
    matrix = [[found.naming.confusion[a].get(b, 0) for b in found.naming.names] for a in known]
    assert matrix == sk.confusion_matrix(*pairs, labels=[*known, "Other"])[:3].tolist()
    own, bad = wafers.product == "Q", labels != "none"
    assert found.products["Q"] == {
        "normals": np.sum(own & ~bad),
        "defects": np.sum(own & bad),
        "recall": np.mean(scores[own & bad] > 0.3),
        "false_alarms": np.mean(scores[own & ~bad] > 0.3),
        "auroc": pytest.approx(sk.roc_auc_score(bad[own], scores[own])),
    }


def test_a_name_is_right_in_any_spelling_or_as_part_of_a_mixed_label():
    wafers, ones = labelled(["centre", "Loc+Center", "defect"]), np.ones(3)
    given = np.array(["Center+Loc", "Loc", "Loc"])
    naming = breakdown(wafers, ones, ones > 0, given, ["Center", "Loc"]).naming
    assert naming.confusion == {"Center": {"Center": 1}, "Center+Loc": {"Loc": 1}}
    assert (naming.accuracy, naming.macro_f1) == (1, 1)
