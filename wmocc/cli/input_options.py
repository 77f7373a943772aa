"""The options that every command that reads wafers shares."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, get_args

import typer

from wmocc.io.options import ReadOptions


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `read_options` parameter with one option for each of `ReadOptions`.

    The command gets those that were given, as text, to pass on: `read(data, **read_options)`.
    """
    added = [_parameter(field.name, *get_args(field.type)[1:]) for field in fields(ReadOptions)]
    signature = inspect.signature(command, eval_str=True)
    parameters = [p for p in signature.parameters.values() if p.name != "read_options"] + added

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {p.name: value for p in added if (value := arguments.pop(p.name, None)) is not None}
        command(**arguments, read_options=given)

    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper


def _parameter(name: str, placeholder: str, description: str) -> inspect.Parameter:
    option = typer.Option(metavar=placeholder, help=description, rich_help_panel="Reading")
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=Annotated[str | None, option])
