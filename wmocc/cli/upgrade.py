"""`wmocc upgrade`."""

from pathlib import Path
from typing import Annotated

import typer

from wmocc.cli.terminal import note


def upgrade(
    folder: Annotated[Path, typer.Argument(metavar="DETECTOR", help="A detector's folder.")],
) -> None:
    """Save a detector again in the present format, which has ONNX graphs. Scores do not change."""
    from wmocc import Detector, storage

    Detector.load(folder).save(folder)
    note(f"{folder} now has format {storage.FORMAT_VERSION}.")
