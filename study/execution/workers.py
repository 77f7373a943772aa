"""Ray's workers, with the prepared wafers. Ray starts only if there is a trial left to run."""

import time
import traceback
from contextlib import ExitStack
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

import ray
from ray import tune

from study.data import Data
from study.execution import cluster, dispatch, progress
from study.execution.placement import Placement
from study.execution.screen import Screen
from study.execution.trainable import train
from study.folder import Folder
from study.trials.stage import Stage
from wmocc import WmoccError
from wmocc.training import prepare


class Workers(ExitStack):
    def __init__(
        self,
        address: str | None,
        placement: Placement,
        data: Data,
        backbones: set[str],
        folder: Folder,
        screen: Screen,
    ) -> None:
        super().__init__()
        self.address, self.placement, self.folder, self.screen = address, placement, folder, screen
        self.data, self.backbones = data, backbones
        self._slots, self._counted = 0, -inf

    def run(self, title: str, stage: Stage) -> None:
        if stage.left:
            scratch, trainable = self._started
            try:
                with progress.watching(self.screen, title, stage) as watch:
                    dispatch.run(stage, trainable, self.placement, scratch, watch)
            except (tune.TuneError, ray.exceptions.RayError):
                traceback.print_exc()  # to the log
                raise WmoccError(
                    f"Ray broke down: see {self.folder.log}. Run the same command to resume."
                ) from None

    def slots(self) -> int:
        """How many trials can run at once."""
        if time.monotonic() > self._counted + 1:  # asked at every turn of Tune's loop
            _ = self._started
            self._slots, self._counted = self.placement.capacity().now, time.monotonic()
        return self._slots

    @cached_property
    def _started(self) -> tuple[Path, Any]:
        self.screen.note(f"Joining Ray at {self.address}." if self.address else "Starting Ray.")
        self.enter_context(self.screen.diverted(self.folder.log))
        scratch = self.enter_context(cluster.connected(self.address, self.folder.key()))
        self.placement.check()
        data = self.data
        shared = {
            backbone: ray.put(prepare(data.train, data.validation, backbone, data.simulated))
            for backbone in self.backbones
        }
        return scratch, tune.with_parameters(train, data=shared)
