"""`--time`: sharing out what is left between the search and its finalists."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, inf

from study.trials.stage import Stage

WRAP_UP = 15  # seconds to start the finalists' workers, test the finalists and write the results
FINALISTS_SHARE = 0.5  # of the time, at most
GRACE = 0.1  # share of the time by which finalists may overrun, sooner than be thrown away


@dataclass(frozen=True)
class Budget:
    seconds: float = inf
    began: float = 0
    slots: Callable[[], int] = lambda: 1  # how many trials run at once

    @property
    def deadline(self) -> float:
        return self.began + self.seconds

    @property
    def last_moment(self) -> float:
        return self.deadline + GRACE * self.seconds

    def search_closes(self, search: Stage, trainings: int, steps: int | None) -> float:
        """The time that leaves room to train the finalists for `steps`, or as long as a trial."""
        if self.seconds == inf or not search.best:
            return self.deadline
        needed = min(self._needed(search, trainings, steps), FINALISTS_SHARE * self.seconds)
        return self.deadline - WRAP_UP - max(needed, search.trial_seconds)

    def steps_that_fit(self, search: Stage, trainings: int, steps: int) -> int | None:
        """`steps` or fewer, or None if that would hardly be more than the trials had."""
        if self.seconds == inf:
            return steps
        left = self.deadline - WRAP_UP - time.time()
        needed = self._needed(search, trainings, steps)
        if needed <= left + GRACE / 2 * self.seconds:
            return steps
        fewer = int(steps * left / needed)
        return fewer if fewer > 1.5 * search.best[0].job.settings["steps"] else None

    def _needed(self, search: Stage, trainings: int, steps: int | None) -> float:
        each = steps * search.step_seconds if steps else search.trial_seconds
        return ceil(trainings / max(1, self.slots())) * each
