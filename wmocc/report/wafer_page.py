"""The page of scored wafers, for an engineer who must find what is wrong and since when.

Pictures go in as compressed sheets, which the browser unpacks only when it shows one.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from wmocc.data.patterns import PATTERNS
from wmocc.history import Record, column, excursions
from wmocc.report import drawings, page
from wmocc.report.digest import UNFLAGGED
from wmocc.report.scale import rounded, score_axis
from wmocc.threads import on_all_cores

STOPS = 241  # of the slider
WHOLE_LOTS = 100  # of the worst have every wafer drawn, before other lots have any
MAX_PICTURE_BYTES = 24_000_000


def score_page(
    path: str | Path,
    *,
    title: str,
    records: Sequence[Record],
    sheet: Callable[[int, int], str],
    threshold: float,
    false_alarms_at: Callable[[float], float],
    rule: str,
    exposure: bool = False,
    warnings: Sequence[str] = (),
    unread: Sequence[str] = (),
    on_threads: bool = False,
) -> None:
    """Write the page to `path`, from a `Digest`'s `records` and `sheet`.

    `rule` says where the threshold came from, and `unread` why each of some files was left out.
    With `on_threads`, several sheets are asked for at once.
    """
    scores, flagged = column(records, "score", float), sum(r.lot["flagged"] for r in records)
    data = {
        "lots": [[each.lot, each.columns, each.extra] for each in records],
        "excursions": [
            each._asdict() | {"tools": [tie._asdict() for tie in each.tools]}
            for each in excursions(records)
        ],
        "slider": _slider(scores, threshold, false_alarms_at),
        "patterns": PATTERNS,
    }
    text = json.dumps(data, allow_nan=False, separators=(",", ":"), check_circular=False)
    blobs = {"data": drawings.packed(text.encode(), 2), "embeddings": _embeddings(records, scores)}
    room = MAX_PICTURE_BYTES
    wanted = list(_most_wanted(records))
    drawn = (on_all_cores if on_threads else map)(lambda each: sheet(*each), wanted)
    for (lot, number), pictures in zip(wanted, drawn, strict=True):
        blobs[f"sheet-{lot}-{number}"] = pictures
        if (room := room - len(pictures)) <= 0:
            break
    words = {"title": title, "rule": rule, "warnings": warnings, "unread": unread}
    counts = {"flagged": flagged, "total": len(scores)}
    page.write(path, "wmocc.report/scores.html", blobs=blobs, exposure=exposure, **words, **counts)


def _most_wanted(records: Sequence[Record]) -> Iterator[tuple[int, int]]:
    """Sheets: all of the worst lots, then flagged wafers and stacks, then the rest by score."""
    lots = [each.lot for each in records]
    worst = sorted(range(len(lots)), key=lambda n: (-lots[n]["defective"], -lots[n]["flagged"]))
    ranked = []
    for rank, lot in enumerate(worst):
        scores, own = records[lot].each("score"), lots[lot]
        is_whole = rank < WHOLE_LOTS and own["lot"]
        for number, first in enumerate([0, *own["sheets"][:-1]]):
            is_urgent = not number or first < own["flagged"]
            key = (0, rank) if is_whole else (1 if is_urgent else 2, -scores[first])
            ranked.append((key, lot, number))
    return ((lot, number) for _, lot, number in sorted(ranked))


def _embeddings(records: Sequence[Record], scores: np.ndarray) -> str:
    """A count, so many wafers' numbers, and their embeddings: the flagged and the next few."""
    if not records:
        return ""
    vectors = np.concatenate([each.vectors() for each in records])
    wanted = column(records, "defective", bool)
    wanted[np.argsort(np.where(wanted, np.inf, -scores), kind="stable")[:UNFLAGGED]] = True
    numbers = np.flatnonzero(wanted & vectors.any(axis=1))
    head = np.r_[len(numbers), numbers].astype("<u4")
    return drawings.packed(head.tobytes() + vectors[numbers].tobytes(), 1)


def _slider(
    scores: np.ndarray, threshold: float, false_alarms_at: Callable[[float], float]
) -> dict[str, Any]:
    """Its stops. False alarms are written out here, so they read as the terminal's do."""
    stops, is_log = score_axis(np.append(scores, threshold), threshold, STOPS)
    stops = rounded(stops)
    start = int(np.abs(stops - threshold).argmin())
    stops[start] = threshold
    rates = map(false_alarms_at, stops.tolist())
    return {
        "thresholds": stops.tolist(),
        "falseAlarms": [None if isnan(rate) else f"{100 * rate:.1f}" for rate in rates],
        "start": start,
        "isLog": is_log,
    }
