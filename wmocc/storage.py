"""A saved detector: a folder with `detector.json` and the safetensors file that it names."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from wmocc.errors import WmoccError
from wmocc.io.outputs import begins_with, check_output, replacing

FORMAT_VERSION = 2
BUILTIN = "builtin"  # the name of the detector that ships
MANIFEST = "detector.json"
WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")


def pack(record: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, bytes]:
    weights = safetensors.numpy.save({name: a.copy(order="C") for name, a in arrays.items()})
    manifest = {"format_version": FORMAT_VERSION, "weights": _name(weights), **record}
    return {_name(weights): weights, MANIFEST: json.dumps(manifest, indent=1).encode()}


def unpack(files: dict[str, bytes]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    record = json.loads(files[MANIFEST])
    if record["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise WmoccError(
            f"The detector has format version {record['format_version']}, and this release "
            f"reads up to version {FORMAT_VERSION}. Upgrade wmocc."
        )
    weights = files.get(record["weights"], b"")
    if _name(weights) != record["weights"]:
        raise WmoccError(f"The detector's {record['weights']} is missing or damaged. Copy it anew.")
    return record, safetensors.numpy.load(weights)


def check_destination(folder: str | Path) -> None:
    """Refuse a path that cannot become a detector, before any time is spent on training."""
    if Path(folder).exists() and not Path(folder).is_dir():
        raise WmoccError(f"{folder} is a file, and a detector is a folder. Choose another path.")
    check_output(Path(folder, MANIFEST), "a detector", begins_with(b'{\n "format_version"'))


def write(folder: str | Path, files: dict[str, bytes]) -> None:
    """Weights are named by their hash and the manifest goes last, so a crash loses nothing."""
    check_destination(folder)
    for name in sorted(files, key=lambda name: name == MANIFEST):
        with replacing(Path(folder, name)) as draft:
            draft.write_bytes(files[name])
    for path in _weights_in(folder):
        if path.name not in files:
            path.unlink()


def read(folder: str | Path) -> dict[str, bytes]:
    if folder == BUILTIN:
        folder = Path(__file__).with_name(BUILTIN)
    manifest = Path(folder, MANIFEST)
    if not manifest.is_file():
        raise WmoccError(
            f"{folder} is not a detector: it has no {MANIFEST}. "
            "Give the --out of `wmocc fit`, a study's detector folder, or `builtin`."
        )
    return {path.name: path.read_bytes() for path in (manifest, *_weights_in(folder))}


def _name(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"


def _weights_in(folder: str | Path) -> list[Path]:
    return [path for path in Path(folder).iterdir() if WEIGHTS.fullmatch(path.name)]
