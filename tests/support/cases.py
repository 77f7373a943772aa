"""What a fab has in place of clean labels. Each case fits a detector and measures it."""

import time
from collections import Counter
from dataclasses import replace

import numpy as np
from sklearn.metrics import f1_score
from sklearn.neighbors import NearestNeighbors

import wmocc
from tests.support import patterns
from tests.support.fits import DEFECT_SHARE, Sides, fitted, judge, judged
from wmocc import Wafers
from wmocc.data.patterns import PATTERNS, names_in
from wmocc.evaluation import metrics


def flagged(detector, wafers):
    return float(detector.predict(wafers).mean())


def grids(wafers):
    return [tuple(shape) for shape in wafers.shapes.tolist()]


def on_grids(wafers, chosen):
    return np.array([grid in chosen for grid in grids(wafers)], bool)


def held_out_grids(data, fold):
    """Every other grid, in order of how many training wafers each has."""
    counts = Counter(dict.fromkeys(grids(data.calibration) + grids(data.judged), 0))
    counts.update(grids(data.train))
    return {grid for grid, _ in counts.most_common()[fold % 2 :: 2]}


def hiding(data, share, seed):
    """Sides whose training wafers include defects, moved out of calibration, at this share."""
    defects = np.random.default_rng(seed).permutation(np.flatnonzero(data.calibration.is_defective))
    hidden = defects[: min(round(len(data.train) * share / (1 - share)), 2 * len(defects) // 3)]
    normals = data.train.take(slice(round(len(hidden) * (1 - share) / share)))
    rest = np.setdiff1d(np.arange(len(data.calibration)), hidden)
    pool = Wafers.concatenate([normals, data.calibration.take(hidden)])
    return Sides(pool, data.calibration.take(rest), data.judged)


def even_f1(recall, normals, flags):
    """F1 with the normals weighted so that every grid counts the same."""
    counts = Counter(grids(normals))
    alarms = np.average(flags, weights=[1 / counts[grid] for grid in grids(normals)])
    return metrics.from_rates(recall, alarms, DEFECT_SHARE)["f1"]


def both_f1(detector, wafers):
    """F1, even F1, and how well the flagged defects are named."""
    verdicts = detector.verdicts(wafers)
    found, normal = judge(verdicts.score, detector.threshold_, wafers), wafers.is_normal
    found["even f1"] = even_f1(found["recall"], wafers.take(normal), verdicts.defective[normal])
    caught = verdicts.defective & wafers.is_defective
    labels, names = wafers.label[caught], [each.split("+")[0] for each in verdicts.pattern[caught]]
    found["named"] = np.mean(labels == names)
    found["macro f1"] = f1_score(labels, names, labels=sorted(set(labels)), average="macro")
    vectors = detector.embed(wafers.take(caught))
    nearest = NearestNeighbors(n_neighbors=5).fit(vectors).kneighbors(return_distance=False)
    return found | {"alike": np.mean(labels[nearest] == labels[:, None])}


def builtin(data, seed, mixed=None):
    detector = wmocc.Detector.load("builtin")
    found = both_f1(detector, data.judged)
    if mixed:
        wafers = wmocc.read(mixed)
        truth, said = (
            names_in(each, PATTERNS) > 0
            for each in (wafers.label, detector.verdicts(wafers).pattern)
        )
        present = truth.any(axis=0)
        found["mixed f1"] = f1_score(truth[:, present], said[:, present], average="macro")
    return found


def taught(data, seed, **settings):
    """Two thirds of the calibration side's defects are trained on, as in `Detector.fit`."""
    teaching = data.calibration.is_defective & (np.arange(len(data.calibration)) % 3 > 0)
    defects, rest = data.calibration.take(teaching), data.calibration.take(~teaching)
    return both_f1(fitted(data.train, rest, defects, seed=seed, **settings), data.judged)


def relabelled(data, seed, harmless=("Edge-Ring", "Edge-Loc"), **settings):
    """A fab that calls some patterns normal. They make up a like share of each side's normals."""

    def parted(wafers):
        moved = np.isin(wafers.label, harmless)
        spare = moved & (np.arange(len(wafers)) % 5 > 0)
        wafers = replace(wafers, label=np.where(moved, "none", wafers.label))
        return wafers.take(~spare), wafers.take(spare)

    (calibration, spare), (held, _) = parted(data.calibration), parted(data.judged)
    return taught(
        Sides(Wafers.concatenate([data.train, spare]), calibration, held), seed, **settings
    )


def defaults(data, seed, mixed=None, **settings):
    """One fit on clean labels, and all that can be asked of it without another."""
    start = time.perf_counter()
    detector = fitted(data.train, data.calibration, seed=seed, **settings)
    found = {"seconds": time.perf_counter() - start} | judged(detector, data.judged)
    normals = data.judged.take(data.judged.is_normal)
    scores = detector.decision_function(normals)
    for rate in (0.01, 0.05):
        found[f"asked {rate}"] = float(np.mean(scores > detector.threshold_for(rate)))

    found["even f1"] = even_f1(found["recall"], normals, scores > detector.threshold_)
    same = data.judged.take(on_grids(data.judged, held_out_grids(data, seed)))
    found["seen f1"] = judged(detector, same)["f1"]
    if mixed:
        found["mixed auroc"] = judged(detector, wmocc.read(mixed))["auroc"]
    return found | new_patterns(detector, normals.take(slice(1000))) | extreme_grids(detector)


def new_patterns(detector, normals):
    return {
        pattern.__name__: flagged(detector, patterns.with_pattern(normals, pattern))
        for pattern in patterns.FAB + patterns.INVENTED
    }


def extreme_grids(detector, count=100):
    found = {}
    for side, kinds in ((8, [patterns.blob]), (300, [patterns.blob, patterns.scratch])):
        normals = patterns.plain(count, side)
        found[f"{side} alarms"] = flagged(detector, normals)
        for kind in kinds:
            found[f"{side} {kind.__name__}"] = flagged(
                detector, patterns.with_pattern(normals, kind)
            )
    return found


def dirty_labels(data, seed, **settings):
    data = hiding(data, 0.05, seed)
    return judged(fitted(data.train, data.calibration, seed=seed, **settings), data.judged)


def no_labels(data, seed, **settings):
    maps = list(hiding(data, 0.148, seed).train)
    return judged(wmocc.Detector(seed=seed, **settings).fit(maps), data.judged)


def few_normals(data, seed, **settings):
    few = data.train.take(np.random.default_rng(seed).permutation(len(data.train))[:200])
    return judged(fitted(few, data.calibration, seed=seed, **settings), data.judged)


def unseen_grids(data, seed, **settings):
    held = held_out_grids(data, seed)
    train, calibration = (w.take(~on_grids(w, held)) for w in (data.train, data.calibration))
    detector = fitted(train, calibration, seed=seed, **settings)
    return judged(detector, data.judged.take(on_grids(data.judged, held)))


def signatures(data, seed, **settings):
    """Two common products get a signature each, in a pool that also hides 5% of defects."""
    rng = np.random.default_rng(seed)
    common = [grid for grid, _ in Counter(grids(data.train)).most_common(3)]
    marks = dict(zip(common[1:], (patterns.cluster, patterns.row), strict=True))

    def mark(cells):
        return cells.shape in marks and rng.random() < 0.97 and marks[cells.shape](cells)

    data = hiding(data, 0.05, seed)
    train, calibration, marked = (patterns.painted(w, mark, rng, 0.95) for w in vars(data).values())
    detector, found = fitted(train, calibration, seed=seed, **settings), {}
    others = data.judged.take(data.judged.is_normal & ~on_grids(data.judged, marks))
    for grid, place in marks.items():
        own, name = on_grids(marked, {grid}), place.__name__
        found[f"{name} alarms"] = flagged(detector, marked.take(own & marked.is_normal))
        found[f"{name} recall"] = flagged(detector, marked.take(own & marked.is_defective))
        found[f"{name} elsewhere"] = flagged(detector, patterns.painted(others, place, rng, 0.95))
    return found
