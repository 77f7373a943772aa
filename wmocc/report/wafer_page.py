"""The page of scored wafers, for an engineer who must choose which to look at.

Pictures go in as compressed sheets, which the browser unpacks only when it shows one.
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wmocc.data.frames import Frame
from wmocc.data.maps import groups
from wmocc.data.wafers import Wafers
from wmocc.report import drawings, page
from wmocc.report.layout import Layout
from wmocc.report.scale import rounded, score_axis
from wmocc.threads import map_ahead

SHEET = 256  # pictures
EXPLAINED = 16 * SHEET  # wafers at a time: enough for each grid to fill its batches
STOPS = 241  # of the slider
UNFLAGGED = 5_000  # wafers drawn below the threshold, for the slider to reach
MAX_WAFER_CELLS, MAX_LOT_CELLS = 150_000_000, 20_000_000


def score_page(
    path: str | Path,
    *,
    title: str,
    wafers: Wafers,
    scores: np.ndarray,
    threshold: float,
    explain: Callable[[Wafers], Sequence[np.ndarray]],
    false_alarms_at: Callable[[float], float],
    rule: str,
    coverage: np.ndarray | None = None,
    frames: Sequence[Frame] = (),
    exposure: bool = False,
    warnings: Sequence[str] = (),
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Write the page to `path`. `rule` says where the threshold came from.

    `frames` are those of the products that the detector knows.
    """
    order = np.argsort(-scores, kind="stable")
    wafers, scores = wafers.take(order), scores[order].astype(float)
    flagged = int((scores > threshold).sum())
    drawn = min(flagged + UNFLAGGED, _fitting(wafers.shapes, MAX_WAFER_CELLS))
    layout = Layout(wafers, frames)
    sheets: dict[str, str] = {}
    parts = np.split(np.arange(drawn), range(EXPLAINED, drawn, EXPLAINED))
    for rows, heats in map_ahead(lambda rows: (rows, explain(wafers.take(rows))), parts):
        pictures = [
            (layout[row], drawings.framed(layout[row], wafers[row], heat))
            for row, heat in zip(rows.tolist(), heats, strict=True)
        ]
        for first in range(0, len(pictures), SHEET):
            sheets[f"wafer-{len(sheets)}"] = drawings.sheet(pictures[first : first + SHEET])
        on_progress(min(len(sheets) * SHEET / drawn, 1))

    lots, lot = _lots(wafers, layout), np.empty(len(wafers), int)
    for number, rows in enumerate(lots):
        lot[rows] = number
    grids = [Counter(layout[row].frame for row in rows) for rows in lots]
    commonest = [each.most_common(1)[0][0] for each in grids]
    shapes = [layout.frames[number].dies.shape for number in commonest]
    stacked = _fitting(np.array(shapes), MAX_LOT_CELLS)
    for first in range(0, stacked, SHEET):
        pictures = []
        for number in range(first, min(first + SHEET, stacked)):
            own = [row for row in lots[number] if layout[row].frame == commonest[number]]
            views = [layout[row] for row in own]
            pictures.append((views[0], drawings.stacked(views, (wafers[row] for row in own))))
        sheets[f"lot-{first // SHEET}"] = drawings.sheet(pictures)

    dies, failing = wafers.counts()
    data = {
        "wafers": {
            "row": (order + 1).tolist(),
            "lot": lot.tolist(),
            "name": wafers.wafer.tolist(),
            "label": wafers.label.tolist(),
            "dies": dies.tolist(),
            "failing": failing.tolist(),
            "coverage": [] if coverage is None else coverage[order].round(4).tolist(),
            "score": [float(f"{score:.6g}") for score in scores.tolist()],
        },
        "lots": [
            {
                "name": wafers.lot[rows[0]],
                "product": wafers.product[rows[0]],
                "step": wafers.step[rows[0]],
                "grid": shape,
                "grids": len(counted),
            }
            for rows, shape, counted in zip(lots, shapes, grids, strict=True)
        ],
        "slider": _slider(scores, threshold, false_alarms_at),
        "drawn": {"wafer": drawn, "lot": stacked},
        "sheet": SHEET,
    }
    blobs = {"data": drawings.packed(json.dumps(data, allow_nan=False).encode())} | sheets
    words = {"title": title, "rule": rule, "exposure": exposure, "warnings": warnings}
    counts = {"flagged": flagged, "totals": {"wafer": len(wafers), "lot": len(lots)}}
    page.write(
        path, "wmocc.report/scores.html", blobs=blobs, drawn=data["drawn"], **words, **counts
    )


def _fitting(shapes: np.ndarray, cells: int) -> int:
    """How many of these grids, from the first, fit in so many cells."""
    return int(np.searchsorted(shapes.prod(axis=1).cumsum(), cells, side="right"))


def _lots(wafers: Wafers, layout: Layout) -> list[np.ndarray]:
    """The rows of each product, lot and step, in order of first row. With no lot, of each grid."""
    numbers: dict[object, int] = {}
    names = enumerate(zip(wafers.product, wafers.lot, wafers.step, strict=True))
    keys = ((product, lot or layout[row].frame, step) for row, (product, lot, step) in names)
    return groups(np.array([numbers.setdefault(key, len(numbers)) for key in keys]))


def _slider(
    falling: np.ndarray, threshold: float, false_alarms_at: Callable[[float], float]
) -> dict[str, Any]:
    """What each stop flags. It is counted here, so the page agrees with the CSV to the last bit."""
    stops, is_log = score_axis(falling, threshold, STOPS)
    stops = rounded(stops)
    start = int(np.abs(stops - threshold).argmin())
    stops[start] = threshold
    return {
        "thresholds": stops.tolist(),
        "flagged": np.searchsorted(-falling, -stops, side="left").tolist(),
        "falseAlarms": [float(false_alarms_at(each)) for each in stops.tolist()],
        "start": start,
        "isLog": is_log,
    }
