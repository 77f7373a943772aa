"""What is imported only when it is used: a package's heavy names, and the extras' libraries."""

from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from wmocc.errors import WmoccError

EXTRAS = {"train": ("torch", "onnxscript"), "study": ("torch", "ray", "optuna", "mlflow")}


def on_first_use(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for `package`. `homes` gives each name's module within it."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find


def require(extra: str, what: str) -> None:
    if not all(map(find_spec, EXTRAS[extra])):
        raise WmoccError(
            f'{what} needs the `{extra}` extra. In a clone of wmocc, run: pip install ".[{extra}]"'
        )
