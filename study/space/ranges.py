"""What a search may draw for one setting."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    import optuna


class Range(BaseModel):
    """Numbers from `low` to `high`, whole if the setting is, or else one of `choices`."""

    model_config = ConfigDict(extra="forbid")

    low: Any = None
    high: Any = None
    log: bool = False
    choices: list[Any] | None = None

    @property
    def extremes(self) -> list[Any]:
        """If the setting takes these values, it takes all that can be drawn."""
        return [self.low, self.high] if self.choices is None else self.choices

    def problem(self) -> str | None:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.log:
                return "Give either choices, or low and high."
            if not self.choices or any(isinstance(each, list | tuple) for each in self.choices):
                return "choices must be one or more single values. Compare lists under configs."
            return None
        if not all(type(each) in (int, float) for each in self.extremes):
            return "Give numbers for low and high, or else choices."
        if self.low >= self.high:
            return f"low ({self.low}) must be below high ({self.high})."
        if self.log and self.low <= 0:
            return "With log, low must be above 0."
        return None

    def holds(self, value: Any) -> bool:
        if self.choices is not None:
            return value in self.choices
        return type(value) in (int, float) and self.low <= value <= self.high

    def suggest(self, trial: "optuna.Trial", name: str) -> Any:
        """Draw a value, or repeat the one that `trial` already has."""
        if self.choices is not None:
            return trial.suggest_categorical(name, self.choices)
        if isinstance(self.low, int):
            return trial.suggest_int(name, self.low, self.high, log=self.log)
        return trial.suggest_float(name, self.low, self.high, log=self.log)
