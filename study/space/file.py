"""Finding and reading a space file, and saying what is wrong with it."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from study.space.ranges import Range
from study.space.schema import Space
from study.space.sections import Pruning, Retrain
from wmocc import WmoccError
from wmocc.settings import NAMES
from wmocc.wording import unknown

SHIPPED = {
    each.name.removesuffix(".yaml"): each
    for each in files("search_spaces").iterdir()
    if each.name.endswith(".yaml")
}
_SECTIONS: dict[Any, type[BaseModel]] = {"pruning": Pruning, "retrain": Retrain, "search": Range}


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a repeated key, of which YAML would silently keep the last."""
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} appears twice", key.start_mark)
        return super().construct_mapping(node, deep)


def load(name: str, defect_share: float | None = None) -> Space:
    """The space in the file `name`, or else the shipped one of that name."""
    source = Path(name) if Path(name).is_file() else SHIPPED.get(name.removesuffix(".yaml"))
    if source is None:
        raise WmoccError(
            f"No space {name!r}. Give a file, or one of: {', '.join(sorted(SHIPPED))}."
        )
    try:
        content = yaml.load(source.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise WmoccError(f"{name}, line {line}: {error.problem}.") from None
    except yaml.YAMLError:
        content = None
    if not isinstance(content, dict):
        raise WmoccError(f"{name} is not a search space. It needs keys such as search and trials.")
    if defect_share is not None:
        if not 0 < defect_share < 1:
            raise WmoccError(f"--defect-share is {defect_share:g}. Give a share, such as 0.05.")
        content["defect_share"] = defect_share
    try:
        return Space.model_validate(content)
    except ValidationError as error:
        raise WmoccError(f"{name}: {_explain(error.errors()[0])}") from None


def is_shipped(name: str) -> bool:
    """Whether `name` is a shipped space, by its name or its path, as this release has it."""
    shipped, path = SHIPPED.get(Path(name).stem), Path(name)
    return shipped is not None and (not path.is_file() or path.read_bytes() == shipped.read_bytes())


def _explain(error: Any) -> str:
    place = error["loc"]
    key = ".".join(map(str, place))
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "extra_forbidden":
        if len(place) == 1 and key in NAMES:
            return f"{key} is a setting of the detector. Put it under fixed or search."
        known = (_SECTIONS[place[0]] if len(place) > 1 else Space).model_fields
        return unknown("key", key, known)
    if error["type"] == "model_type":
        keys = ", ".join(_SECTIONS[place[0]].model_fields)
        return f"{key} is {error['input']!r}. Give it keys from: {keys}."
    return f"{key} is {error['input']!r}. {error['msg']}."
