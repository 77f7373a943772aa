"""What `score` and `evaluate` share: a saved detector, its threshold, and safe outputs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wmocc.errors import WmoccError
from wmocc.threads import map_ahead

if TYPE_CHECKING:
    import numpy as np

    from wmocc.data.wafers import Wafers
    from wmocc.detector import Detector

Folder = Annotated[
    Path, typer.Argument(metavar="DETECTOR", help="A folder made by `wmocc fit` or a study.")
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


@dataclass(frozen=True)
class Judge:
    detector: "Detector"
    threshold: float
    rule: str  # where the threshold came from
    warnings: list[str]

    def scored(self, pieces: Iterable["Wafers"]) -> Iterator[tuple["Wafers", "np.ndarray"]]:
        """Each piece with its scores. One is scored while the next is read."""
        return map_ahead(lambda piece: (piece, self.detector.decision_function(piece)), pieces)


def load(folder: Path, threshold: float | None, false_alarms: float | None) -> Judge:
    if threshold is not None and false_alarms is not None:
        raise WmoccError("--threshold and --false-alarms both set the threshold. Give only one.")
    if threshold is not None and not isfinite(threshold):
        raise WmoccError(f"--threshold is {threshold}. Give a finite number.")
    check_share("--false-alarms", false_alarms)

    from wmocc.detector import Detector

    detector = Detector.load(folder)
    if false_alarms is not None:
        threshold = detector.threshold_for(false_alarms)
    if threshold is None:
        threshold, rule = detector.threshold_, detector.calibration_.describe()
    else:
        option = "--threshold" if false_alarms is None else f"--false-alarms {false_alarms:g}"
        rule = (
            f"Threshold {threshold:.4g}, set by {option}. Expect "
            f"{100 * detector.false_alarms_at(threshold):.1f} false alarms per 100 good wafers."
        )
    simulated = (
        "This detector was fitted on simulated wafers only, so its threshold and false alarms "
        "may not hold for real ones. Fit one on your own wafers with `wmocc fit`."
    )
    return Judge(detector, float(threshold), rule, [simulated] if detector.simulated_ else [])


def check_share(option: str, share: float | None) -> None:
    if share is not None and not 0 < share < 1:
        raise WmoccError(f"{option} is {share:g}. Give a share between 0 and 1: 0.05 for 5%.")


def check_output(option: str, output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before any work is done, to write over an input or a file in an input folder."""
    from wmocc.verdicts.table import holds_scores

    if output and output.is_dir():
        raise WmoccError(f"{option} {output} is a folder. Give the name of a file.")
    if not (output and output.is_file()):
        return
    is_earlier_output = output.suffix == ".html" or holds_scores(output)
    homes = () if is_earlier_output else output.resolve().parents
    for each in (Path(each).expanduser() for each in inputs if each):
        if each.exists() and (output.samefile(each) or each.resolve() in homes):
            raise WmoccError(f"{option} {output} is one of the inputs. Write somewhere else.")


def title(data: list[Path]) -> str:
    more = f" and {len(data) - 1:,} more" if len(data) > 1 else ""
    return data[0].resolve().name + more
