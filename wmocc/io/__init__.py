"""Reading wafers from the files that users have, and writing files safely.

It may import `data`, and nothing that needs torch.
"""

from typing import TYPE_CHECKING

from wmocc.lazy import on_first_use

if TYPE_CHECKING:
    from wmocc.io.formats.parquet import write_parquet
    from wmocc.io.reader import read, stream

__all__ = ["read", "stream", "write_parquet"]

_HOMES = {"read": "reader", "stream": "reader", "write_parquet": "formats.parquet"}

# Imported on first use, so that the command line can list `options` without pyarrow.
__getattr__ = on_first_use(__name__, _HOMES)
