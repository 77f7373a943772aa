"""The `wmocc` command: a module for each subcommand, and what they share.

It may import all of wmocc, but does so inside the commands, so that `--help` is instant.
"""

import typer

from wmocc.cli import data, evaluate, fit, score
from wmocc.cli.input_options import with_read_options
from wmocc.cli.terminal import note, run

__all__ = ["app", "main", "note", "run", "with_read_options"]

app = typer.Typer(
    help="Find wafers whose failing dies form a pattern.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (data.inspect, data.convert, fit.fit, score.score, evaluate.evaluate):
    app.command()(command)


def main() -> None:
    run(app)
