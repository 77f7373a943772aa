"""Reading wafers from the files that users have, and writing files safely.

It may import `data`, and nothing that needs torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wmocc.io.formats.parquet import write_parquet
    from wmocc.io.reader import read, stream

__all__ = ["read", "stream", "write_parquet"]

_HOMES = {"read": "reader", "stream": "reader", "write_parquet": "formats.parquet"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line can list `options` without pyarrow."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wmocc.io' has no attribute {name!r}")
    return getattr(import_module(f"wmocc.io.{_HOMES[name]}"), name)
