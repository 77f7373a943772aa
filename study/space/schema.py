"""A search space: what its file may hold, checked against the detector's own settings."""

from collections.abc import Mapping
from itertools import combinations, product
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, field_validator, model_validator
from pydantic_core import to_jsonable_python

from study.space.ranges import Range
from study.space.sections import Count, Pruning, Retrain
from wmocc import WmoccError
from wmocc.settings import NAMES, Settings, check_names, checked

SHARED = ("defect_share", "split_by", "split_seed")  # trials compare only if they agree on these
SET_ELSEWHERE = {"seed": "with --seed", "device": "with --gpus"} | dict.fromkeys(
    SHARED, "at the top of the file"
)
_OF_A_SEARCH = ("trials", "finalists", "sampler", "random_trials", "pruning", "start")
ONE_CLASS = {"learn_defects": False}


class Space(BaseModel):
    model_config = ConfigDict(extra="forbid")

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
    _defaults: dict[str, Any] = PrivateAttr(default_factory=Settings().get_params)

    def settings(self, chosen: Mapping[str, Any]) -> Settings:
        """A detector's settings, given those of one trial. With none, they are the control's."""
        shared = {name: getattr(self, name) for name in SHARED}
        return checked(shared | self.fixed | dict(chosen) | ONE_CLASS, self._defaults)

    def record(self) -> dict[str, Any]:
        """What a study's folder keeps, in JSON's types."""
        return self.model_dump(mode="json") | {"config order": list(self.configs)}

    @classmethod
    def restore(cls, record: Mapping[str, Any]) -> Self:
        implied = ("config order", *(_OF_A_SEARCH if record.get("configs") else ()))
        return cls.model_validate({k: v for k, v in record.items() if k not in implied})

    @property
    def constraints(self) -> list[str]:
        """The fixed settings in which the control is not what `wmocc fit` would train."""
        given = self.model_dump(mode="json")["fixed"]
        usual = to_jsonable_python(self._defaults | ONE_CLASS | {"steps": given.get("steps")})
        return [name for name, value in given.items() if value != usual[name]]

    def with_trials(self, trials: int | None) -> Self:
        """Listed configs can be cut short, but not extended."""
        count = min(trials, len(self.configs) or trials) if trials else self.trials
        return self.model_copy(update={"trials": count})

    def adopt(self, defaults: Mapping[str, Any]) -> None:
        """Keep the defaults that a study began with, whatever this release's are."""
        kept = defaults.keys() & set(NAMES) - SET_ELSEWHERE.keys()
        self._defaults = self._defaults | {name: defaults[name] for name in kept}

    def values(self, name: str) -> set[Any]:
        """The values that a setting which is not a number takes in some trial."""
        if name in self.search:
            return set(self.search[name].extremes)
        unsearched = self.fixed.get(name, self._defaults[name])
        return {each.get(name, unsearched) for each in self.configs.values()} or {unsearched}

    @field_validator("pruning", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value

    @field_validator("retrain", mode="before")
    @classmethod
    def _switch_retraining(cls, value: Any) -> Any:
        return ({} if value else {"steps": None}) if isinstance(value, bool) else value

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
            if section.get("learn_defects"):
                raise WmoccError("Remove learn_defects: trials learn from normal wafers alone.")
        settings = self._check_configs() if self.configs else self._check_search()
        for name in SHARED:
            setattr(self, name, getattr(settings, name))
        says_how_long = self.configs or "steps" in self.search or settings.steps >= Settings.steps
        if says_how_long and "steps" not in self.retrain.model_fields_set:
            self.retrain = Retrain(steps=None, seeds=self.retrain.seeds)
        return self

    def _check_configs(self) -> Settings:
        for name in _OF_A_SEARCH:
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
