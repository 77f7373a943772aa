"""The wafers of a study: read or simulated, split, and checked to be enough."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from study.space.schema import Space
from wmocc import Wafers, WmoccError, read
from wmocc.data import fingerprint, split_wafers
from wmocc.io import write_parquet
from wmocc.settings import Settings

SIMULATED_WAFERS = 6000
SIMULATED_NOTE = "These wafers are simulated: scores on them say nothing about real wafers."


@dataclass(frozen=True)
class Data:
    wafers: Wafers  # all of them, before the split
    train: Wafers
    validation: Wafers
    test: Wafers
    defect_share: float  # that metrics are weighted to
    simulated: bool
    unlabelled: int
    fingerprint: str
    notes: list[str]

    def headline(self) -> str:
        sizes = (
            f"{len(self.train):,} wafers to train on, {len(self.validation):,} for validation "
            f"and {len(self.test):,} for the test."
        )
        return "\n".join([SIMULATED_NOTE] * self.simulated + [sizes, *self.notes])

    def identity(self) -> dict[str, Any]:
        return {"wafers": self.fingerprint, "simulated": self.simulated}

    def split_fingerprint(self) -> str:
        return fingerprint(self.validation)[:16] + fingerprint(self.test)[:16]

    def keep(self, path: Path) -> None:
        """Store simulated wafers, since another release or CPU might draw them differently."""
        if self.simulated:
            write_parquet(self.wafers, path)

    def describe(self) -> dict[str, Any]:
        sizes = {side: len(getattr(self, side)) for side in ("train", "validation", "test")}
        rest = {"defect_share": self.defect_share, "unlabelled": self.unlabelled}
        return {"simulated": self.simulated} | sizes | rest


def load(
    paths: Sequence[Path],
    read_options: Mapping[str, Any],
    space: Space | Settings,
    kept: Path | None = None,
) -> Data:
    """The labelled wafers in `paths`. Without paths, the simulated ones in `kept`, or new ones."""
    if read_options and not paths:
        raise WmoccError("The reading options need a file to read. Give --data.")
    wafers = read(paths, **read_options) if paths else _simulated(kept)
    labelled = wafers.take(wafers.is_labelled)
    if not labelled.is_defective.any():
        raise WmoccError(
            "A study compares trials on labelled defects, and the data has none. "
            "Add labels with --labels, or use `wmocc fit`, which needs none."
        )
    if not labelled.is_normal.any():
        raise WmoccError("No wafer is labelled normal. Label the good ones `none`.")

    parts = split_wafers(labelled, space.split_seed, space.split_by)
    held_out = (parts.validation, parts.test)
    if not (len(parts.train) and all(0 < s.is_defective.sum() < len(s) for s in held_out)):
        raise WmoccError(
            f"{labelled.is_normal.sum():,} normal and {labelled.is_defective.sum():,} defective "
            "wafers are too few to split three ways. Label more, or use `wmocc fit`."
        )
    unlabelled = len(wafers) - len(labelled)
    notes = [f"Left out {unlabelled:,} wafers that have no label."] if unlabelled else []
    return Data(
        wafers=wafers,
        # Subsets share one buffer. Compacted, the two that workers get hold no test wafer.
        train=parts.train.compact(),
        validation=parts.validation.compact(),
        test=parts.test,
        defect_share=space.defect_share or parts.defect_share,
        simulated=not paths,
        unlabelled=unlabelled,
        fingerprint=fingerprint(labelled),
        notes=notes + parts.notes,
    )


def _simulated(kept: Path | None) -> Wafers:
    if kept and kept.exists():
        return read(kept)
    from wmocc.synthesis import simulate  # imports torch, which the search itself can do without

    return simulate(SIMULATED_WAFERS)
