"""Every option of reading, declared once. The command line's options follow from these."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def _option(metavar: str, description: str) -> Any:
    return field(default=None, metadata={"metavar": metavar, "help": description})


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    labels: str | Path | None = _option("FILE", "A table of labels, keyed by lot and wafer.")
    pass_bins: str | int | Iterable[str | int] | None = _option(
        "BINS", "The bins that pass, such as 1,2 or 1-4. By default bin 1, or the pass/fail flag."
    )
    lot_column: str | None = _option("NAME", "The column of lot names.")
    wafer_column: str | None = _option("NAME", "The column of wafer names.")
    product_column: str | None = _option("NAME", "The column of product names.")
    label_column: str | None = _option("NAME", "The column of labels.")
    map_column: str | None = _option("NAME", "The column, or the .npz array, of whole maps.")
    x_column: str | None = _option("NAME", "The column of die X coordinates.")
    y_column: str | None = _option("NAME", "The column of die Y coordinates.")
    bin_column: str | None = _option("NAME", "The column of bins, or of pass and fail.")
