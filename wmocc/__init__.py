"""Find wafers whose failing dies form a pattern, learning from normal wafers alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wmocc.detector import Detector
    from wmocc.errors import TrainingFailed, WmoccError
    from wmocc.io import read
    from wmocc.wafers import Wafers

__all__ = ["Detector", "TrainingFailed", "Wafers", "WmoccError", "read"]

_HOMES = {
    "Detector": "detector",
    "TrainingFailed": "errors",
    "Wafers": "wafers",
    "WmoccError": "errors",
    "read": "io",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` does not wait for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wmocc' has no attribute {name!r}")
    return getattr(import_module(f"wmocc.{_HOMES[name]}"), name)
