"""The detector on whole fabs, beside what such a fab has without it."""

import numpy as np

import wmocc
from tests.support import fab, faint, rivals

PLAIN, CALM = 20, 8  # scan statistics
FOLDS = 3


def simulated(seed, **settings):
    """Fitted on a history without labels. A faint spot counts as caught if its lot is flagged."""
    history, later = fab.history(seed), fab.later(seed)
    detector, bad = wmocc.Detector(seed=seed, **settings).fit(history), fab.is_bad(later)
    verdicts = detector.verdicts(later)
    lots, flags = detector.lots(later, verdicts), verdicts.defective.copy()
    for lot in lots:
        flags[lot.rows] |= lot.defective & (later.extra["problem"][lot.rows] == "faint spot")
    found = {"sound lots": sum(lot.defective for lot in lots if not bad[lot.rows].any())}
    others = {
        "limits": rivals.beyond_limits(history, later),
        "scan": np.array([rivals.scan_statistic(cells) > PLAIN for cells in later]),
    }
    for name, each in ({"wmocc": flags} | others).items():
        found[f"{name} caught"] = each[bad].mean()
        found[f"{name} alarms"] = max(
            each[~bad & (later.product == p.name)].mean() for p in fab.PRODUCTS
        )
    return found


def real(path, fold, seed, **settings):
    """Counts for the lots of one fold, which are held out of the fit. Nobody has labelled them."""
    wafers = wmocc.read(path)
    held = np.isin(wafers.lot, sorted(set(wafers.lot))[fold::FOLDS])
    history, later = wafers.take(~held), wafers.take(held)
    detector = wmocc.Detector(seed=seed, **settings).fit(history)
    statistic = np.array([rivals.scan_statistic(cells) for cells in later])
    sets = {"plain": later.take(statistic > PLAIN), "calm": later.take(statistic < CALM)}
    sets |= {each.__name__: faint.planted(sets["calm"], each, seed=seed) for each in faint.SHAPES}
    found = {}
    for name, some in sets.items():
        found[name] = len(some)
        found[f"wmocc {name}"] = detector.predict(some).sum()
        found[f"limits {name}"] = rivals.beyond_limits(history, some).sum()
        found[f"scan {name}"] = sum(rivals.scan_statistic(cells) > PLAIN for cells in some)
    return found


def rows(simulated, real):
    def each(form):
        return [form(name) for name in ("wmocc", "limits", "scan")]

    yield "Simulated fab: bad wafers caught", *each(lambda n: f"{simulated[f'{n} caught']:.1%}")
    yield (
        "Its false alarms, on the worst product",
        *each(lambda n: f"{simulated[f'{n} alarms']:.1%}"),
    )
    yield "Its sound lots that are flagged, of 12", f"{simulated['sound lots']:g}", "", ""
    titles = {
        "plain": f"Second fab: flagged, of wafers with a scan statistic over {PLAIN}",
        "calm": f"Of those under {CALM}",
    } | {s.__name__: f"Of those with a faint {s.__name__} planted" for s in faint.SHAPES}
    for key, title in titles.items() if real else ():
        yield title, *each(lambda n, key=key: f"{real[f'{n} {key}'] / real[key]:.1%}")
