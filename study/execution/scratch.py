"""The folder for Ray's temporary files and sockets."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SHORT = Path("/tmp")
LONGEST = 32  # bytes: a socket's path may have 103 on a Mac, and Ray adds up to 68
LEAST_ROOM = 2**20  # bytes; on a full disk, Ray only says that it timed out


@contextmanager
def scratch_folder(key: str) -> Iterator[Path]:
    """A new folder in `RAY_TMPDIR` or `TMPDIR`, reached by a link if its own path is too long."""
    root = Path(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()).absolute()
    root.mkdir(parents=True, exist_ok=True)
    prefix = f"wm{key[:5]}"
    for stale in (*root.glob(f"{prefix}*"), *SHORT.glob(f"{prefix}*")):  # of a killed driver
        _remove(stale)
    if shutil.disk_usage(root).free < LEAST_ROOM:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(root))
    real = reached = Path(tempfile.mkdtemp(prefix=prefix, dir=root))
    try:
        if len(bytes(real)) > LONGEST and os.name == "posix":  # Ray has no such sockets on Windows
            (SHORT / real.name).symlink_to(real)
            reached = SHORT / real.name
        yield reached
    finally:
        _remove(real)
        _remove(reached)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink() if path.is_symlink() else shutil.rmtree(path, ignore_errors=True)
