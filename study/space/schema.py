"""A search space: what its file may hold, checked against the detector's own settings."""

from collections.abc import Mapping
from itertools import combinations, product
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from study.space.ranges import Range
from wmocc import WmoccError
from wmocc.settings import Settings, check_names, checked

Count = Annotated[int, Field(ge=1, strict=True)]

SHARED = ("defect_share", "split_by", "split_seed")  # trials compare only if they agree on these
SET_ELSEWHERE = {"seed": "with --seed", "device": "with --gpus"} | dict.fromkeys(
    SHARED, "at the top of the file"
)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Pruning(Section):
    first_check: Annotated[int, Field(ge=1, le=7)] = 2
    reduction_factor: Annotated[int, Field(ge=2)] = 3


class Retrain(Section):
    steps: Count | None = None
    seeds: Count = 1


class Space(Section):
    trials: Count = 20
    finalists: Count = 3
    sampler: Literal["tpe", "random"] = "tpe"
    random_trials: Annotated[int, Field(ge=0)] = 8
    pruning: Pruning | None = Pruning()
    retrain: Retrain = Retrain()

    defect_share: Any = Settings.defect_share
    split_by: Any = Settings.split_by
    split_seed: Any = Settings.split_seed

    fixed: dict[str, Any] = {}
    search: dict[str, Range] = {}
    start: dict[str, Any] = {}
    configs: dict[str, dict[str, Any]] = {}

    def settings(self, chosen: Mapping[str, Any]) -> Settings:
        """A detector's settings, given those of one trial."""
        return checked({name: getattr(self, name) for name in SHARED} | self.fixed | dict(chosen))

    def with_trials(self, trials: int | None) -> Self:
        """Listed configs can be cut short, but not extended."""
        count = min(trials, len(self.configs) or trials) if trials else self.trials
        return self.model_copy(update={"trials": count})

    def adopt(self, defaults: Mapping[str, Any]) -> None:
        """Keep the defaults that a study began with, whatever this release's are."""
        self.fixed = {k: v for k, v in defaults.items() if k not in SET_ELSEWHERE} | self.fixed

    def values(self, name: str) -> set[Any]:
        """The values that a setting which is not a number takes in some trial."""
        if name in self.search:
            return set(self.search[name].extremes)
        unsearched = self.fixed.get(name, getattr(Settings, name))
        return {each.get(name, unsearched) for each in self.configs.values()} or {unsearched}

    @field_validator("pruning", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.search) == bool(self.configs):
            raise WmoccError("Give either search, with ranges, or configs, with named settings.")
        for section in (self.fixed, self.search, self.start, *self.configs.values()):
            check_names(section)
            for name in SET_ELSEWHERE.keys() & section.keys():
                raise WmoccError(
                    f"{name} is the same for every trial: set it {SET_ELSEWHERE[name]}."
                )
        settings = self._check_configs() if self.configs else self._check_search()
        for name in SHARED:
            setattr(self, name, getattr(settings, name))
        return self

    def _check_configs(self) -> Settings:
        for name in ("trials", "finalists", "sampler", "random_trials", "pruning", "start"):
            if name in self.model_fields_set and getattr(self, name):
                raise WmoccError(f"Remove {name}: all configs run to the end and are finalists.")
        self.trials = self.finalists = len(self.configs)
        self.pruning = None
        for name, config in self.configs.items():
            try:
                settings = self.settings(config)
            except WmoccError as error:
                raise WmoccError(f"In config {name!r}: {error}") from None
            self.configs[name] = {key: getattr(settings, key) for key in config}
        return settings

    def _check_search(self) -> Settings:
        for name, each in self.search.items():
            if name in self.fixed:
                raise WmoccError(f"{name} is both fixed and searched. Remove one.")
            if each.choices == [] or (each.choices is None and None in each.extremes):
                raise WmoccError(f"search.{name} needs low and high, or else choices.")
        base = {name: each.extremes[-1] for name, each in self.search.items()}
        for name, each in self.search.items():
            values = [getattr(self.settings(base | {name: v}), name) for v in each.extremes]
            if each.choices is None:
                each.low, each.high = values
            else:
                each.choices = values
            if problem := each.problem():
                raise WmoccError(f"search.{name}: {problem}")
        for pair in combinations(self.search, 2):  # two may be fine alone, but not together
            for values_of_pair in product(*(self.search[name].extremes for name in pair)):
                self.settings(base | dict(zip(pair, values_of_pair, strict=True)))
        for name, value in self.start.items():
            self.start[name] = value = getattr(self.settings(base | {name: value}), name)
            if name not in self.search or not self.search[name].holds(value):
                raise WmoccError(f"start.{name} is {value!r}, which search does not include.")
        return self.settings(base)
