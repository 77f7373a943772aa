"""`wmocc inspect` and `wmocc convert`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from wmocc.cli import outputs
from wmocc.cli.input_options import with_read_options
from wmocc.cli.terminal import note
from wmocc.errors import WmoccError
from wmocc.wording import count

Data = Annotated[list[Path], typer.Argument(help="A file, several files or a folder of wafers.")]


@with_read_options
def inspect(
    data: Data,
    read_options: dict[str, Any],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the wafers, lots, grids, labels, bins and yield of some data, and anything odd."""
    from wmocc.io import inspection

    facts = inspection.inspect(data, **read_options)
    typer.echo(json.dumps(facts, indent=2) if as_json else inspection.describe(facts))


@with_read_options
def convert(
    data: Data,
    out: Annotated[Path, typer.Option(help="The parquet file to write.")],
    read_options: dict[str, Any],
) -> None:
    """Write wafers of any format as parquet, one row a wafer."""
    from wmocc.io import read, write_parquet
    from wmocc.io.formats.parquet import is_converted
    from wmocc.io.sources import find_files

    if out.is_dir() or out.suffix.lower() not in (".parquet", ".parq", ".pq"):
        raise WmoccError(f"--out is {out}. Give the name of a file that ends in .parquet.")
    inputs = find_files([*data, *filter(None, [read_options.get("labels")])])
    if out.exists() and any(each.path.exists() and out.samefile(each.path) for each in inputs):
        raise WmoccError(f"{out} is one of the inputs. Give --out another name, outside them.")
    outputs.check({"--out": (out, ("a converted file", is_converted))})
    wafers = read(data, **read_options)
    write_parquet(wafers, out)
    note(f"Wrote {count(len(wafers), 'wafer')} to {out}.")
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in data):
        note("It lies among its inputs: move it, or that folder will give each wafer twice.")
