"""The names of patterns, and which of them a label gives."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from wmocc.wording import plain

WM811K = ("Center", "Donut", "Edge-Loc", "Edge-Ring", "Loc", "Near-full", "Random", "Scratch")
PATTERNS = (*WM811K, "Repeat", "Stripes")
OTHER = "Other"
EVERYWHERE = ("Random", "Near-full")  # these mean a low yield, in no particular place
FEWEST_TO_NAME, MOST_NAMES = 3, 64  # wafers with a fab's own label; such labels

_SPELLINGS = {"centre": "center", "local": "loc", "edgelocal": "edgeloc"}
_NAMELESS = {"defect", "defective", "bad", "fail", "failed", "ng", "yes", "true", "abnormal", "1"}


def with_own(names: Sequence[str], labels: Iterable[str]) -> tuple[str, ...]:
    """`names`, followed by the other patterns that `labels` give often enough to learn."""
    known = {key(name) for name in (*names, OTHER)} | _NAMELESS
    parts = Counter(part.strip() for label in labels for part in label.split("+"))
    own = [
        part for part, n in parts.most_common() if n >= FEWEST_TO_NAME and key(part) not in known
    ]
    return (*names, *sorted(own[:MOST_NAMES]))


def names_in(labels: Iterable[str], names: Sequence[str]) -> np.ndarray:
    """(labels, names): 1 for each name in a label and 0 for the others; -1 if it names none."""
    keys = [key(name) for name in names]

    def row(label: str) -> list[int]:
        parts = set(map(key, label.split("+")))
        return (
            [int(each in parts) for each in keys]
            if parts & {*keys, key(OTHER)}
            else [-1] * len(keys)
        )

    labels = list(labels)
    rows = {label: row(label) for label in set(labels)}
    return np.array([rows[label] for label in labels], np.float32).reshape(-1, len(names))


def key(name: str) -> str:
    """The same for all spellings of a name."""
    return _SPELLINGS.get(plain(name), plain(name))
