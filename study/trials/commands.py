"""The command that trains a trial's detector again."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from study.manifest import Origin
from wmocc.settings import AFRESH, Settings


def reproduce(settings: Mapping[str, Any], origin: Origin) -> str:
    """It names the settings that are not the defaults, and runs where the study was run."""
    words = ["python", "-m", "study.reproduce", *origin.data, "--out", "reproduced"]
    for name, value in origin.read_options.items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    for name, default in Settings().get_params().items():
        value = settings.get(name, default)
        if name in AFRESH or _text(value) != _text(default):  # those defaults follow the others
            words += ["--set", f"{name}={_text(value)}"]
    return shlex.join(words)


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":")).replace('"', "")
