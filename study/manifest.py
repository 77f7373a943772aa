"""`study.json`: what a study was begun with, and so what a later run must keep to."""

import json
import shutil
import uuid
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from study.folder import ELSEWHERE, FORMAT, Folder, write_json
from study.space import file
from study.space.schema import Space
from wmocc import WmoccError
from wmocc.settings import Settings

_FREE = ("trials", "pruning")  # these may change: complete trials still compare


@dataclass(frozen=True)
class Origin:
    """The space and the data, as the command named them."""

    space: str = ""
    data: list[str] = field(default_factory=list)
    read_options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, folder: Folder) -> "Origin":
        return cls(**folder.read_manifest().get("origin", {}))


def space_for(
    folder: Folder, name: str, defect_share: float | None, note: Callable[[str], None]
) -> Space:
    """The space that the folder recorded, or for a new study the one called `name`."""
    given = file.load(name, defect_share)
    if not folder.manifest.exists():
        return given
    recorded, began_with = Space.restore(folder.read_manifest()["space"]), Origin.of(folder).space
    changed = _changed(recorded.record(), given.record())
    if changed and began_with and Path(began_with).stem != Path(name).stem:
        raise WmoccError(f"{folder.path} holds a study of another space, {began_with}. {ELSEWHERE}")
    if defect_share not in (None, recorded.defect_share):
        raise WmoccError(f"{folder.path} holds a study with another --defect-share. {ELSEWHERE}")
    if changed:
        note(
            f"Going on with the space that {folder.path} recorded. {name} differs in "
            f"{', '.join(changed)}: to search that, give another --out."
        )
    if file.is_shipped(name) or recorded.configs:
        return recorded
    return recorded.model_copy(update={key: getattr(given, key) for key in _FREE})


def claim(folder: Folder, space: Space, data: Mapping[str, Any], seed: int, origin: Origin) -> None:
    """Start a study in the folder, or make sure that the one there is this one.

    `space` then keeps the default settings that the study began with.
    """
    new: dict[str, Any] = {"data": dict(data), "space": space.record(), "run": {"--seed": seed}}
    if folder.manifest.exists():
        found = folder.read_manifest()
        old = found | {"space": Space.restore(found["space"]).record()}
        kinds = {"data": "other data", "space": "another space", "run": "other settings"}
        for part, what in kinds.items():
            if changed := _changed(old[part], new[part]):
                raise WmoccError(
                    f"{folder.path} holds a study with {what} (changed: {', '.join(changed)}). "
                    + ELSEWHERE
                )
    else:
        folder.check_empty()
        found = {
            "format": FORMAT,
            "id": uuid.uuid4().hex,
            "defaults": Settings().get_params(),
        } | new
    for draft in folder.path.rglob(".partial-*"):  # of a driver that was killed
        shutil.rmtree(draft, ignore_errors=True)
    write_json(folder.manifest, found | {"origin": asdict(origin)})
    space.adopt(found["defaults"])


def hold_split(folder: Folder, split: str, sizes: Mapping[str, Any]) -> None:
    """Refuse to go on if a release deals the wafers differently: trials would be judged on others.

    The first release did not record its split, so there the summary's `sizes` have to do.
    """
    found = folder.read_manifest()
    same = found.get("split", split) == split
    if "split" not in found and folder.summary.exists():
        earlier = json.loads(folder.summary.read_bytes())["data"]
        same = all(earlier[side] == sizes[side] for side in ("train", "validation", "test"))
    if not same:
        raise WmoccError(
            f"This release splits these wafers differently from the one that began {folder.path}. "
            "Its results and its detector stand. To search further, give another --out."
        )
    write_json(folder.manifest, found | {"split": split})


def _changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in {**old, **new} if key not in _FREE and old.get(key) != new.get(key)]
