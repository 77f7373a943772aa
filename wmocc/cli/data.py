"""`wmocc inspect` and `wmocc convert`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wmocc.cli.reading import with_read_options

Data = Annotated[list[Path], typer.Argument(help="A file, several files or a folder of wafers.")]


@with_read_options
def inspect(data: Data, read_options: dict[str, Any]) -> None:
    """Say what the data holds."""
    from wmocc.io import read

    print(read(data, **read_options))


@with_read_options
def convert(
    data: Data,
    out: Annotated[Path, typer.Option(help="The parquet file to write.")],
    read_options: dict[str, Any],
) -> None:
    """Write wafers of any format as parquet."""
    from wmocc.io import read, write_parquet

    write_parquet(read(data, **read_options), out)
