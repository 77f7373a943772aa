"""What a data set holds, and what is odd about it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from wmocc.data.split import map_keys
from wmocc.data.wafers import IDENTITY, Wafers
from wmocc.io.bins import whole_number
from wmocc.io.reader import context_for, pieces
from wmocc.io.sources import Paths
from wmocc.wording import printable, some

FEW_DIES = 100
SPARSE = 0.5  # of the grid; a whole round wafer fills about 0.79
COMPLETE = 0.95  # of the dies of the product's fullest wafer
_SHOWN = 12


def inspect(paths: Paths, **options: Any) -> dict[str, Any]:
    """The facts of `wmocc inspect --json`. Only one piece's maps are held at a time."""
    context = context_for(options)
    parts, others = [], dict[str, None]()
    for wafers in pieces(paths, context):
        parts.append(_measure(wafers))
        others |= dict.fromkeys(wafers.extra)
    each = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    dies, failing = each["dies"], each["failing"]
    yields = 1 - failing / dies
    grids, counts = np.unique(each["shapes"], axis=0, return_counts=True)
    sizes = Counter({f"{h} x {w}": int(n) for (h, w), n in zip(grids, counts, strict=True)})
    labels = Counter(each["label"])
    unlabelled = labels.pop("", 0)
    bins = sorted(context.bins.items(), key=lambda item: (whole_number(item[0][0]) or 0, item[0]))
    times = sorted(set(each["time"]) - {""})
    each["incomplete"] = _incomplete(each)
    return {
        "files": context.files,
        "wafers": len(dies),
        "lots": len(set(each["lot"]) - {""}),
        "dies": int(dies.sum()),
        "failing": int(failing.sum()),
        "retests": context.retests,
        "yield": {
            "overall": float(1 - failing.sum() / dies.sum()),
            "lowest": float(yields.min()),
            "median": float(np.median(yields)),
            "highest": float(yields.max()),
        },
        "labels": dict(labels.most_common()) | ({"unlabelled": unlabelled} if unlabelled else {}),
        "products": dict(Counter(filter(None, each["product"])).most_common()),
        "steps": dict(sorted(Counter(filter(None, each["step"])).items())),
        "dates": {"first": times[0], "last": times[-1]} if times else None,
        "incomplete": int(each["incomplete"].sum()),
        "other_columns": list(others),
        "grids": dict(sizes.most_common()),
        "bins": [{"bin": name, "passes": passes, "results": n} for (name, passes), n in bins],
        "odd": list(_oddities(each)),
        "notes": context.notes,
    }


def describe(facts: dict[str, Any]) -> str:
    """The facts as lines for a terminal."""
    yields = facts["yield"]
    spread = "; by wafer {lowest:.1%} to {highest:.1%}, median {median:.1%}".format(**yields)
    lines = {
        "Files": f"{facts['files']:,}",
        "Wafers": f"{facts['wafers']:,}",
        "Lots": f"{facts['lots']:,}" if facts["lots"] else "not named",
        "Products": _counts(facts["products"]),
        "Steps": _counts(facts["steps"]),
        "Dates": " to ".join(dict.fromkeys(t[:10] for t in (facts["dates"] or {}).values())),
        "Also kept": some(facts["other_columns"], _SHOWN),
        "Grids": _counts(facts["grids"], 5),
        "Dies": f"{facts['dies']:,}, of which {facts['failing']:,} fail",
        "Yield": f"{yields['overall']:.1%}" + (spread if facts["wafers"] > 1 else ""),
        "Pass bins": _counts({b["bin"]: b["results"] for b in facts["bins"] if b["passes"]}),
        "Fail bins": _counts(
            {b["bin"]: b["results"] for b in facts["bins"] if not b["passes"]}, 40
        ),
        "Labels": _counts(facts["labels"]),
    }
    rows = [*lines.items(), *(("Odd", text) for text in facts["odd"] or ["nothing found"])]
    shown = (f"{title:<10} {text}" for title, text in rows if text)
    return "\n".join(printable(line, "") for line in shown)


def _measure(wafers: Wafers) -> dict[str, np.ndarray]:
    dies, failing = wafers.counts()
    box = np.empty(len(wafers), np.int64)
    for rows, maps in wafers.trimmed_stacks():
        box[rows] = maps[0].size
    text = {name: getattr(wafers, name) for name in (*IDENTITY, "label", "time")}
    keys = map_keys(wafers)
    return text | {
        "shapes": wafers.shapes,
        "dies": dies,
        "failing": failing,
        "box": box,
        "key": keys,
        "placed": ~np.isnan(wafers.corner[:, 0]),
    }


def _incomplete(each: dict[str, np.ndarray]) -> np.ndarray:
    """Wafers with clearly fewer dies than the fullest of their product, or else of their lot."""
    owners = np.where(each["product"] != "", each["product"], each["lot"])
    known = (each["product"] != "") | (each["placed"] & (owners != ""))
    first = _first_like(np.array(list(map(hash, owners))))
    fullest = np.zeros(len(first), np.int64)
    np.maximum.at(fullest, first, each["dies"])
    return known & (each["dies"] < COMPLETE * fullest[first])


def _oddities(each: dict[str, np.ndarray]) -> Iterator[str]:
    dies, failing, labelled = each["dies"], each["failing"], each["label"] != ""
    names = np.array([hash(name) for name in zip(*(each[part] for part in IDENTITY), strict=True)])
    labels = np.array([hash(label) for label in each["label"]])
    clash = np.zeros(len(dies), bool)
    clash[labelled] = labels[labelled] != labels[labelled][_first_like(each["key"][labelled])]
    rows = np.arange(len(dies))
    checks = {
        "Every die fails": failing == dies,
        "No die fails": failing == 0,
        f"Fewer than {FEW_DIES} dies": dies < FEW_DIES,
        "Incomplete, with dies that were not tested": each["incomplete"],
        "Most of the grid is untested": dies < SPARSE * each["box"],
        "The lot and name of an earlier wafer": (_first_like(names) != rows)
        & (each["wafer"] != ""),
        "The same map as an earlier wafer": _first_like(each["key"]) != rows,
        "The same map as an earlier wafer, but another label": clash,
    }
    for what, odd in checks.items():
        if count := np.count_nonzero(odd):
            first = odd.argmax()
            name = f"{each['lot'][first]} {each['wafer'][first]}".strip() or f"row {first + 1}"
            yield f"{what}: " + (
                f"{count:,} wafers, first {name}" if count > 1 else f"wafer {name}"
            )


def _first_like(keys: np.ndarray) -> np.ndarray:
    """For each row, the first row with its key."""
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[inverse]


def _counts(counts: dict[str, int], limit: int = _SHOWN) -> str:
    return some([f"{name} ({count:,})" for name, count in counts.items()], limit)
