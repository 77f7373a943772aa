"""What `score` and `evaluate` share: a saved detector, its threshold, and what to say of them."""

from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from wmocc.errors import WmoccError
from wmocc.wording import count, some

if TYPE_CHECKING:
    from wmocc.detector import Detector
    from wmocc.verdicts.table import Columns

Folder = Annotated[
    str,
    typer.Argument(
        metavar="DETECTOR", help="`builtin`, or a folder made by `wmocc fit` or a study."
    ),
]
Threshold = Annotated[
    float | None, typer.Option(metavar="T", help="Flag scores above T, not the saved threshold.")
]
FalseAlarms = Annotated[
    float | None,
    typer.Option(metavar="RATE", help="The share of good wafers that may be flagged."),
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write an HTML page that opens offline.")
]
Device = Annotated[
    str,
    typer.Option(
        metavar="auto|cpu|cuda",
        help="`auto` trains on a GPU if there is one, and scores on the CPU.",
    ),
]

INCOMPLETE = 0.9  # the coverage below which a wafer is pointed out


class Judge(NamedTuple):
    detector: "Detector"  # with the threshold in force
    rule: str  # where that came from, and what it promises
    warnings: list[str]

    def for_page(self) -> dict[str, Any]:
        """What `score_page` is told of it."""
        return {
            "threshold": self.detector.threshold_,
            "false_alarms_at": self.detector.false_alarms_at,
            "rule": self.rule,
            "exposure": self.detector.exposure_weight > 0,
        }


def load(folder: str, threshold: float | None, false_alarms: float | None, device: str) -> Judge:
    if threshold is not None and false_alarms is not None:
        raise WmoccError("--threshold and --false-alarms both set the threshold. Give only one.")
    if threshold is not None and not isfinite(threshold):
        raise WmoccError(f"--threshold is {threshold}. Give a finite number.")
    check_share("--false-alarms", false_alarms)

    from wmocc.detector import Detector

    detector, cause = Detector.load(folder, device), None
    if false_alarms is not None:
        if not len(detector.calibration_.normals):
            raise WmoccError(
                "--false-alarms goes by real normal wafers, and this detector has seen none. "
                "Give --threshold, or fit one on your own wafers with `wmocc fit`."
            )
        threshold, cause = (
            detector.threshold_for(false_alarms),
            f"set by --false-alarms {false_alarms:g}",
        )
    if threshold is not None:
        detector.threshold_, cause = threshold, cause or "set by --threshold"
    simulated = (
        "This detector has seen simulated wafers only, and knows no yields or bins of yours. "
        "Fit one on your own wafers with `wmocc fit`."
    )
    warnings = [simulated] if detector.calibration_.simulated else []
    return Judge(detector, detector.calibration_.describe(cause), warnings)


def caveats(judge: Judge, columns: "Columns") -> list[str]:
    """What a reader of these rows of `scores.csv` must know."""
    found, unknown = list(judge.warnings), ~columns["has_baseline"]
    if judge.detector.settings.checks and not judge.warnings and unknown.any():
        pairs = dict.fromkeys(
            zip(columns["product"][unknown], columns["step"][unknown], strict=True)
        )
        names = [
            (name or "unnamed grids") + (f" at step {step}" if step else "") for name, step in pairs
        ]
        found.append(
            f"No baseline for {some(names)} ({count(int(unknown.sum()), 'wafer')}): yield and bin "
            "rates are not checked there, and no false-alarm rate is promised."
        )
    if (short := columns["coverage"] < INCOMPLETE).any():
        worst = columns["coverage"].argmin()
        name = f"{columns['lot'][worst]} {columns['wafer'][worst]}".strip()
        found.append(
            f"Incomplete, and judged on the tested dies alone: {count(int(short.sum()), 'wafer')}. "
            f"Wafer {name} has {columns['coverage'][worst]:.0%} of its product's dies."
        )
    return found


def check_share(option: str, share: float | None) -> None:
    if share is not None and not 0 < share < 1:
        raise WmoccError(f"{option} is {share:g}. Give a share between 0 and 1: 0.05 for 5%.")


def title(data: list[Path]) -> str:
    more = f" and {len(data) - 1:,} more" if len(data) > 1 else ""
    return data[0].resolve().name + more
