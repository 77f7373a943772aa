"""SEMI E142 substrate maps."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from wmocc.data.maps import PASS
from wmocc.io.bins import whole_number
from wmocc.io.context import Context, NotWafers, broken
from wmocc.io.formats.definitions import NOTCH, defined
from wmocc.io.formats.grids import Grid, check_size
from wmocc.io.formats.semi_xml import as_rows, bins_of, codes_in, load
from wmocc.io.table import Table


def tables(path: Path, context: Context) -> Iterator[Table]:
    root = load(path, context)
    layouts = {each.get("layoutid"): each for each in root.iter("layout")}
    substrates = {each.get("substrateid"): each for each in root.iter("substrate")}
    maps = list(root.iter("substratemap"))
    wafers = [m for m in maps if m.get("substratetype", "wafer").lower() in ("wafer", "frame")]
    if not any(each.find(".//bincodemap") is not None for each in wafers):
        raise NotWafers("It is an E142 file with no bin map of a wafer. Export the wafer's map.")
    if len(wafers) < len(maps):
        context.remark("Left out maps of strips, trays and other things that are not wafers.")
    for wafer in wafers:
        substrate = substrates.get(wafer.get("substrateid"), Element(""))
        layout = layouts.get(wafer.get("layoutspecifier", "").rpartition("/")[2], Element(""))
        size = next(layout.iter("dimension"), Element(""))
        overlays = [(o, m) for o in wafer.iter("overlay") for m in o.iter("bincodemap")]
        for overlay, codes in overlays:
            facts = {
                "product": _text(layout, "productid") or _text(root, "productid"),
                "lot": _text(substrate, "lotid"),
                "wafer": wafer.get("substrateid", ""),
                "step": overlay.get("mapname", "") if len(overlays) > 1 else "",
                "time": _text(substrate, "createdate"),
                "notch": NOTCH.get(wafer.get("orientation", ""), ""),
            }
            bins, lines = bins_of(codes, "bindefinition"), list(codes.iter("bincode"))
            rows = [codes_in(line.text or "", codes, bins) for line in lines]
            if any("x" in line.attrib or "y" in line.attrib for line in lines):
                grid = _placed(lines, rows, codes.get("nullbin", ""))
                direction = wafer.get("axisdirection", "UpRight").lower()
                facts["y_axis"] = "down" if "down" in direction else "up"
                facts["x_axis"] = "left" if "left" in direction else "right"
            else:
                grid = Grid.of(as_rows(rows, size.get("x")))
                grid.check_shape(size.get("y"), size.get("x"))
            good = whole_number(_text(substrate, "gooddevices")) if len(overlays) == 1 else None
            totals = {"passing": str(good)} if good else {}
            meanings = defined(grid, bins, codes.get("nullbin", ""), totals, context)
            passed = sum(n for symbol, n in grid.counts().items() if meanings[symbol] == PASS)
            if good and good != passed and context.options.pass_bins is None:
                raise broken(
                    f"it states {good:,} good dies on {facts['wafer']}, and has {passed:,}"
                )
            yield grid.table(meanings, facts, {})


def _placed(lines: list[Element], rows: list[Sequence[str]], null: str) -> Grid:
    """A grid from runs of codes that each say where they begin."""
    runs = [(int(e.get("y", 0)), int(e.get("x", 0)), r) for e, r in zip(lines, rows, strict=True)]
    top, left = min(y for y, _, _ in runs), min(x for _, x, _ in runs)
    height = max(y for y, _, _ in runs) + 1 - top
    width = max(x + len(row) for _, x, row in runs) - left
    check_size(height, width)
    cells = [[null] * width for _ in range(height)]
    for y, x, row in runs:
        cells[y - top][x - left : x - left + len(row)] = row
    return Grid.of(cells).counted_from(top, left)


def _text(parent: Element, tag: str) -> str:
    return next(((each.text or "").strip() for each in parent.iter(tag)), "")
