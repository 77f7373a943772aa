"""The `wmocc` command: a module for each subcommand, and what they share.

It may import all of wmocc, but does so inside the commands, so that `--help` is instant.
"""

from typing import Annotated

import typer

from wmocc.cli import data, evaluate, fit, score, upgrade, watch
from wmocc.cli.fit import assigned
from wmocc.cli.input_options import with_read_options
from wmocc.cli.terminal import note, run

__all__ = ["app", "assigned", "main", "note", "run", "with_read_options"]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(data.inspect, data.convert, fit.fit, score.score),
    *(watch.watch, evaluate.evaluate, upgrade.upgrade),
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"wmocc {version('wmocc')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """Find wafers whose failing dies form a pattern."""


def main() -> None:
    run(app)
