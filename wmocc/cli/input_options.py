"""The options that every command that reads wafers shares."""

import functools
import inspect
import logging
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, get_args

import typer

from wmocc.io.options import LEFT_OUT, ReadOptions

SOME_LEFT_OUT = 4  # the exit code


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `read_options` parameter with one option for each of `ReadOptions`.

    The command gets those that were given, as text, to pass on: `read(data, **read_options)`.
    If it succeeds although `--skip-broken` left something out, the exit code says so.
    """
    added = [_parameter(field.name, *get_args(field.type)) for field in fields(ReadOptions)]
    signature = inspect.signature(command, eval_str=True)
    parameters = [p for p in signature.parameters.values() if p.name != "read_options"] + added

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {p.name: value for p in added if (value := arguments.pop(p.name, None)) is not None}
        log, left_out = logging.getLogger("wmocc"), []

        def watch(record: logging.LogRecord) -> bool:
            if hasattr(record, LEFT_OUT):
                left_out.append(record)
            return True

        log.addFilter(watch)
        try:
            command(**arguments, read_options=given)
        except typer.Exit as stop:
            if stop.exit_code:
                raise
        finally:
            log.removeFilter(watch)
        if left_out:
            raise typer.Exit(SOME_LEFT_OUT)

    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper


def _parameter(name: str, kind: type, placeholder: str, description: str) -> inspect.Parameter:
    names = [f"--{name.replace('_', '-')}"]
    option = typer.Option(
        *names, metavar=placeholder or None, help=description, rich_help_panel="Reading"
    )
    annotation = Annotated[bool | None, option] if kind is bool else Annotated[str | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
