"""The parts of a space that say how trials are pruned and how finalists are trained."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from wmocc.settings import Settings

Count = Annotated[int, Field(ge=1, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Pruning(Section):
    first_check: Annotated[int, Field(ge=1, le=7)] = 5  # earlier ones hardly foretell the result
    reduction_factor: Annotated[int, Field(ge=2)] = 3


class Retrain(Section):
    steps: Count | None = Settings.steps  # None keeps each trial's own
    seeds: Count = 1
