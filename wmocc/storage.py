"""A saved detector: a folder with `detector.json` and the weights and graphs that it names."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from wmocc.errors import WmoccError
from wmocc.io.outputs import begins_with, check_output, replacing

FORMAT_VERSION = 3
BUILTIN = "builtin"  # the name of the detector that ships
MANIFEST = "detector.json"
PART = re.compile(r"weights-[0-9a-f]{16}\.safetensors|(score|describe|judge)-[0-9a-f]{16}\.onnx")


class Stored(NamedTuple):
    record: dict[str, Any]
    arrays: dict[str, np.ndarray]
    graphs: Mapping[str, bytes]  # none before format 3


def pack(stored: Stored) -> dict[str, bytes]:
    weights = _saved(stored.arrays)
    named = {name: _name(name, graph, "onnx") for name, graph in stored.graphs.items()}
    head = {"format_version": FORMAT_VERSION, "weights": _name("weights", weights), "graphs": named}
    files = {named[name]: graph for name, graph in stored.graphs.items()}
    manifest = json.dumps(head | stored.record, indent=1).encode()
    return files | {_name("weights", weights): weights, MANIFEST: manifest}


def unpack(files: dict[str, bytes]) -> Stored:
    record = json.loads(files[MANIFEST])
    if record["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise WmoccError(
            f"The detector has format version {record['format_version']}, and this release "
            f"reads up to version {FORMAT_VERSION}. Upgrade wmocc."
        )

    def whole(name: str) -> bytes:
        if f"-{_digest(files.get(name, b''))}." not in name:
            raise WmoccError(f"The detector's {name} is missing or damaged. Copy it anew.")
        return files[name]

    graphs = {name: whole(file) for name, file in record.get("graphs", {}).items()}
    return Stored(record, safetensors.numpy.load(whole(record["weights"])), graphs)


def fingerprint(arrays: dict[str, np.ndarray]) -> str:
    return _digest(_saved(arrays))[:12]


def check_destination(folder: str | Path) -> None:
    """Refuse a path that cannot become a detector, before any time is spent on training."""
    if Path(folder).exists() and not Path(folder).is_dir():
        raise WmoccError(f"{folder} is a file, and a detector is a folder. Choose another path.")
    check_output(Path(folder, MANIFEST), "a detector", begins_with(b'{\n "format_version"'))


def write(folder: str | Path, files: dict[str, bytes]) -> None:
    """The manifest goes last and the rest are named by their hash, so a crash loses nothing."""
    check_destination(folder)
    for name in sorted(files, key=lambda name: name == MANIFEST):
        with replacing(Path(folder, name)) as draft:
            draft.write_bytes(files[name])
    for path in _parts_in(folder):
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
    return {path.name: path.read_bytes() for path in (manifest, *_parts_in(folder))}


def _saved(arrays: dict[str, np.ndarray]) -> bytes:
    return safetensors.numpy.save({name: each.copy(order="C") for name, each in arrays.items()})


def _name(part: str, content: bytes, suffix: str = "safetensors") -> str:
    return f"{part}-{_digest(content)}.{suffix}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _parts_in(folder: str | Path) -> list[Path]:
    return [path for path in Path(folder).iterdir() if PART.fullmatch(path.name)]
