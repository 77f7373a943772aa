"""Wafers as a fit takes them: plain arrays, made once and shared by every trial of a study."""

from dataclasses import dataclass, field

import numpy as np

from wmocc.data.baselines import Baselines
from wmocc.data.patterns import PATTERNS
from wmocc.training.lessons import Labelling
from wmocc.verdicts.checks import Findings
from wmocc.verdicts.scorer import Exhibit

SIDES = (16, 32, 48, 64, 96, 128)  # a training batch is a square of one of these sides

NOTHING = Exhibit([], Findings.joined([]), np.empty(0, int))


@dataclass(frozen=True)
class Normals:
    sheets: np.ndarray  # (n, 2, side, side) uint8
    weights: np.ndarray  # (n,) how often each is drawn
    odds: np.ndarray  # (n,) that it hides a defect
    patterns: np.ndarray  # (n,) the name of one that looks defective, which may be harmless


@dataclass(frozen=True)
class Defects:
    sheets: np.ndarray
    names: np.ndarray  # (n, names), as in a `Batch`


@dataclass(frozen=True)
class HeldOut:
    """The wafers that choose the threshold."""

    exhibit: Exhibit
    sample: np.ndarray  # a mask of those that the checks along the way score
    normal: np.ndarray  # or presumed to be
    defective: np.ndarray
    presumed: int  # how many of the normals are unlabelled


@dataclass(frozen=True)
class Prepared:
    backbone: str
    baselines: Baselines = field(default_factory=Baselines)
    normals: dict[int, Normals] = field(default_factory=dict)  # by side
    defects: dict[int, Defects] = field(default_factory=dict)
    names: tuple[str, ...] = PATTERNS  # followed by the data's own
    ordinary: Exhibit = NOTHING  # a sample of the training wafers
    held_out: HeldOut | None = None
    simulated: bool = False
    labelling: Labelling = field(default_factory=Labelling)
