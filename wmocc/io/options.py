"""Every option of reading, declared once. The command line's options follow from these."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from wmocc.errors import WmoccError

LEFT_OUT = "left_out"  # marks the log record of a file that `skip_broken` leaves out
Values = str | int | Iterable[str | int] | None  # "1,2", 1 or [1, 2]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is annotated with its placeholder and its help."""

    labels: Annotated[str | Path | None, "FILE", "A table of labels, by wafer."] = None
    normal_labels: Annotated[Values, "LIST", "Labels that mean normal, besides none."] = None
    pass_bins: Annotated[
        Values, "LIST", "Bins that pass, as 1,2 or 1-4. Else the pass/fail flag, or bin 1."
    ] = None
    skip_bins: Annotated[Values, "LIST", "Bins that mark a place with no tested die."] = None
    skip_broken: Annotated[
        bool, "", "Leave out files that cannot be read, list them, and exit with 4."
    ] = False
    encoding: Annotated[str | None, "NAME", "The encoding of text files, if not UTF-8."] = None
    separator: Annotated[str | None, "CHAR", "What parts the cells of text tables; or tab."] = None
    lot_column: Annotated[str | None, "NAME", "The column of lot names."] = None
    sublot_column: Annotated[str | None, "NAME", "The column of sublot names."] = None
    wafer_column: Annotated[str | None, "NAME", "The column of wafer names."] = None
    product_column: Annotated[str | None, "NAME", "The column of product names."] = None
    step_column: Annotated[str | None, "NAME", "The column of test steps, such as CP1."] = None
    time_column: Annotated[str | None, "NAME", "The column of test dates and times."] = None
    label_column: Annotated[str | None, "NAME", "The column of labels; '' for none."] = None
    map_column: Annotated[str | None, "NAME", "The column, or .npz array, of whole maps."] = None
    x_column: Annotated[str | None, "NAME", "The column of die X coordinates."] = None
    y_column: Annotated[str | None, "NAME", "The column of die Y coordinates."] = None
    bin_column: Annotated[str | None, "NAME", "The column of bins, or of pass and fail."] = None
    site_column: Annotated[str | None, "NAME", "The column of probe sites."] = None
    test_column: Annotated[
        str | None, "NAME", "The column of test names, where a die has a row for each test."
    ] = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and not re.fullmatch(r"[\t -!#-~]", self.separator):
            raise WmoccError(
                f"--separator is {self.separator!r}. Give one ASCII character, or tab."
            )
        try:
            b"a".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            fix = "Give a name such as cp1252, gbk or utf-16."
            raise WmoccError(f"--encoding {self.encoding!r} is not known. {fix}") from None

    @cached_property
    def columns(self) -> dict[str, str]:
        """The names given for columns, by role. An empty name means that there is none."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {k.removesuffix("_column"): v for k, v in given.items() if k.endswith("_column")}


def listed(values: Values) -> list[str]:
    if values is None:
        return []
    items = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [part.strip() for item in items for part in str(item).split(",") if part.strip()]
