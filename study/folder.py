"""A study's folder: what lies where, and who may write to it."""

import hashlib
import json
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from study.space.schema import Space
from wmocc import WmoccError, replacing
from wmocc.settings import Settings

FORMAT = 1
_IDENTITY = {"data": "other data", "space": "another space", "run": "other settings"}
_FREE = ("trials", "pruning")  # these may change: complete trials still compare
_ELSEWHERE = "Give another --out, or delete the folder to start again."


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "study.json"
        self.journal = path / "optuna.log"
        self.simulated = path / "simulated.parquet"
        self.weights = path / "weights"
        self.finalists = path / "finalists"
        self.detector = path / "detector"
        self.model = path / "model"
        self.summary = path / "summary.json"
        self.report = path / "report.html"
        self.artifacts = path / "artifacts"
        self.log = path / "ray.log"
        self.mlflow_log = path / "mlflow.log"

    @classmethod
    def named_after(cls, space: str, data: list[Path] | None) -> Self:
        source = data[0].resolve().name.partition(".")[0] if data else "simulated"
        return cls(Path("studies", f"{Path(space).stem}-{source}"))

    def check_writable(self) -> None:
        """Refuse a path that cannot hold a study, before any wafer is read."""
        nearest = next(each for each in (self.path, *self.path.absolute().parents) if each.exists())
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise WmoccError(
                f"Cannot keep a study in {self.path}: {error.strerror}. Give another --out."
            ) from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other studies out. The system lifts the lock when this process dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".study.lock").acquire(timeout=0)
        except Timeout:
            raise WmoccError(
                f"Another study is running in {self.path}. Wait for it, or give another --out."
            ) from None
        with lock:
            yield

    def claim(self, identity: Mapping[str, Any]) -> None:
        """Start a study here, or make sure that the one here has this `identity`."""
        identity = json.loads(json.dumps(identity))
        if not self.manifest.exists():
            for each in vars(self).values():
                if each != self.path and each.exists():
                    raise WmoccError(f"{each} is in the way, and no study's. Give another --out.")
            write_json(self.manifest, {"format": FORMAT, "id": uuid.uuid4().hex} | identity)
        found = self.read_manifest()
        for part, what in _IDENTITY.items():
            old, new = found[part], identity[part]
            keys = [key for key in old | new if key not in _FREE]
            if changed := [key for key in keys if old.get(key) != new.get(key)]:
                raise WmoccError(
                    f"{self.path} holds a study with {what} (changed: {', '.join(changed)}). "
                    + _ELSEWHERE
                )
        for draft in self.path.glob(".partial-*"):
            shutil.rmtree(draft)

    def read_manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads(self.manifest.read_bytes())
            version = manifest["format"]
        except (ValueError, KeyError, TypeError):
            raise WmoccError(f"{self.manifest} is damaged, or no study's. {_ELSEWHERE}") from None
        if version != FORMAT:
            raise WmoccError(
                f"{self.path} has format {version}, and this version reads {FORMAT}. {_ELSEWHERE}"
            )
        return manifest

    def key(self) -> str:
        """Short, and shared with no copy of this folder nor with one made anew in its place."""
        text = self.read_manifest()["id"].encode() + bytes(self.path.resolve())
        return hashlib.sha256(text).hexdigest()[:8]

    def experiment(self) -> str:
        return f"{self.path.resolve().name}-{self.key()}"


def identity(space: Space, data: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """What must be the same for trials to belong to one study, and its first defaults."""
    return {
        "data": data,
        "space": space.model_dump() | {"config order": list(space.configs)},
        "run": {"--seed": seed},
        "defaults": Settings().get_params(),
    }


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
