"""What a fab has in place of clean labels. Each case fits a detector and measures it."""

import time
from collections import Counter

import numpy as np

import wmocc
from tests.support import patterns
from tests.support.fits import Sides, fitted, judged
from wmocc import Wafers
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


def defaults(data, seed, mixed=None, **settings):
    """One fit on clean labels, and all that can be asked of it without another."""
    start = time.perf_counter()
    detector = fitted(data.train, data.calibration, seed=seed, **settings)
    found = {"seconds": time.perf_counter() - start} | judged(detector, data.judged)
    normals = data.judged.take(data.judged.is_normal)
    scores = detector.decision_function(normals)
    for rate in (0.01, 0.05):
        found[f"asked {rate}"] = float(np.mean(scores > detector.threshold_for(rate)))

    counts = Counter(grids(normals))
    weights = [1 / counts[grid] for grid in grids(normals)]
    alarms = np.average(scores > detector.threshold_, weights=weights)
    found["even f1"] = metrics.from_rates(found["recall"], alarms, detector.defect_share)["f1"]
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
