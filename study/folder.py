"""A study's folder: what lies where, and who may write to it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from wmocc import WmoccError, replacing, why_unwritable

FORMAT = 1
ELSEWHERE = "Give another --out, or delete the folder to start again."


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
        self.log = path / "ray.log"
        self.mlflow_log = path / "mlflow.log"

    @classmethod
    def named_after(cls, space: str, data: list[Path] | None) -> Self:
        source = data[0].resolve().name.partition(".")[0] if data else "simulated"
        return cls(Path("studies", f"{Path(space).stem}-{source}"))

    def check_writable(self) -> None:
        """Refuse a path that cannot hold a study, before any wafer is read."""
        if problem := why_unwritable(self.path):
            raise WmoccError(f"Cannot keep a study in {self.path}: {problem}. Give another --out.")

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

    def check_empty(self) -> None:
        for each in vars(self).values():
            if each != self.path and each.exists():
                raise WmoccError(f"{each} is in the way, and no study's. Give another --out.")

    def read_manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads(self.manifest.read_bytes())
            version = manifest["format"]
        except (ValueError, KeyError, TypeError):
            raise WmoccError(f"{self.manifest} is damaged, or no study's. {ELSEWHERE}") from None
        if version != FORMAT:
            raise WmoccError(
                f"{self.path} has format {version}, and this version reads {FORMAT}. {ELSEWHERE}"
            )
        return manifest

    def key(self, place: Path | None = None) -> str:
        """Short, and shared with no copy of this folder nor with one made anew in its place."""
        text = self.read_manifest()["id"].encode() + bytes(place or self.path.resolve())
        return hashlib.sha256(text).hexdigest()[:8]

    def experiment(self, place: Path | None = None) -> str:
        """Its name in MLflow, or the name that it had when the folder lay at `place`."""
        return f"{(place or self.path.resolve()).name}-{self.key(place)}"


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
