"""SEMI G85 maps in XML. Its older form in plain text is read as a text map."""

from collections.abc import Iterator
from pathlib import Path

from wmocc.io.context import Context, NotWafers
from wmocc.io.formats.definitions import NOTCH, defined
from wmocc.io.formats.grids import Grid
from wmocc.io.formats.semi_xml import as_rows, bins_of, codes_in, load
from wmocc.io.table import Table


def tables(path: Path, context: Context) -> Iterator[Table]:
    found = [(m, d) for m in load(path, context).iter("map") for d in m.findall("device")]
    for wafer, device in found:
        said = wafer.attrib | device.attrib
        if (kind := said.get("substratetype", "wafer")).lower() not in ("wafer", "frame", ""):
            raise NotWafers(f"It is a G85 map of a {kind[:20]}, not of a wafer.")
        bins, maps = bins_of(device, "bin"), device.findall("data") or wafer.findall("data")
        for data in maps:
            rows = [codes_in(row.text or "", device, bins) for row in data.iter("row")]
            grid = Grid.of(as_rows(rows, said.get("columns")))
            grid.check_shape(said.get("rows"), said.get("columns"))
            facts = {
                "product": said.get("productid", ""),
                "lot": said.get("lotid", ""),
                "wafer": said.get("waferid")
                or said.get("substrateid")
                or said.get("slotnumber", ""),
                "step": data.get("mapname", "") if len(maps) > 1 else "",
                "time": said.get("createdate") or data.get("createdate", ""),
                "notch": NOTCH.get(said.get("orientation", ""), ""),
            }
            extra = {"SupplierName": name} if (name := said.get("suppliername")) else {}
            meanings = defined(grid, bins, said.get("nullbin", ""), {}, context)
            yield grid.table(meanings, facts, extra)
