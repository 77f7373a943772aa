"""`wmocc fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wmocc.cli import judging, outputs
from wmocc.cli.input_options import with_read_options
from wmocc.cli.terminal import note, progress
from wmocc.errors import WmoccError
from wmocc.lazy import require
from wmocc.wording import count, printable


@with_read_options
def fit(
    data: Annotated[list[Path], typer.Argument(help="Files or folders of wafers.")],
    out: Annotated[Path, typer.Option(help="The folder to save the detector in.")],
    read_options: dict[str, Any],
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="FOLDER", help="Take the settings of a study's winner or a detector."
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Seeds training; the split stays the same.")
    ] = None,
    defect_share: Annotated[
        float | None, typer.Option(help="Choose the threshold of best F1 at this share of defects.")
    ] = None,
    false_alarms: Annotated[
        float | None, typer.Option(help="Choose the threshold that flags this share of normals.")
    ] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, such as steps=1000."),
    ] = None,
    set_aside: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="List the wafers that were set aside as likely defective."
        ),
    ] = None,
    device: judging.Device = "auto",
) -> None:
    """Learn from normal or unlabelled wafers, and save a detector."""
    from wmocc import storage
    from wmocc.io import read
    from wmocc.settings import checked
    from wmocc.verdicts import table

    require("train", "`wmocc fit`")
    if defect_share is not None and false_alarms is not None:
        raise WmoccError("--defect-share and --false-alarms each choose the threshold. Give one.")
    params = _settings_of(start) if start else {}
    if defect_share is not None or false_alarms is not None:
        params |= {
            "defect_share": defect_share,
            "false_alarms": false_alarms,
            "threshold_rule": "auto",
        }
    params |= {"device": device} | ({} if seed is None else {"seed": seed})
    settings = checked(params | assigned(setting or []))
    storage.check_destination(out)
    outputs.check({"--set-aside": (set_aside, ("a list of such wafers", table.holds_set_aside))})
    wafers = read(data, **read_options)
    note(f"Read {count(len(wafers), 'wafer')}.")

    from wmocc.detector import Detector

    with progress("Training", settings.steps) as advance:
        detector = Detector(**settings.get_params()).fit(wafers, on_step=advance)
    detector.save(out)
    if set_aside:
        outputs.write_table(set_aside, table.set_aside(detector.set_aside_))
    for line in (*detector.baselines_.describe(), detector.calibration_.describe()):
        print(printable(line))
    print(f"Saved the detector in {out}.")


def assigned(assignments: list[str]) -> dict[str, Any]:
    """The settings that `--set NAME=VALUE` options give."""
    import yaml

    found = {}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        try:
            found[name] = yaml.safe_load(value)
        except yaml.YAMLError:
            raise WmoccError(f"Cannot read --set {assignment}. Write it as steps=1000.") from None
    return found


def _settings_of(start: str) -> dict[str, Any]:
    from wmocc.detector import Detector

    winner = Path(start, "detector")
    return Detector.load(winner if winner.is_dir() else start, "cpu").get_params()
