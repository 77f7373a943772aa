"""Wafers as a fit takes them: plain arrays, made once and shared by every trial of a study."""

from dataclasses import dataclass, field

import numpy as np

from wmocc.data.baselines import Baselines
from wmocc.data.patterns import PATTERNS
from wmocc.verdicts.checks import Allowances, Findings
from wmocc.verdicts.scorer import Exhibit

SIDES = (16, 32, 48, 64, 96, 128)  # a training batch is a square of one of these sides

NOTHING = Exhibit([], Findings.joined([]), np.empty(0, int))


@dataclass(frozen=True)
class Normals:
    sheets: np.ndarray  # (n, 2, side, side) uint8
    weights: np.ndarray  # (n,) how often each is drawn
    odds: np.ndarray  # (n,) that it hides a defect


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
    allowances: Allowances = field(default_factory=dict)
    normals: dict[int, Normals] = field(default_factory=dict)  # by side
    defects: dict[int, Defects] = field(default_factory=dict)
    names: tuple[str, ...] = PATTERNS  # followed by the data's own
    pushes: tuple[float, ...] = (1.0,) * len(PATTERNS)  # less for what the labels call normal
    ordinary: Exhibit = NOTHING  # a sample of the training wafers
    held_out: HeldOut | None = None
    simulated: bool = False
    news: float = 0.0  # from 0 to 1, how much the labels have to teach the shipped detector
