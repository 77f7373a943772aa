"""What a worker tells the driver of one trial: its start, its checks and its end."""

from dataclasses import dataclass

from study.trials.records import Check


@dataclass(frozen=True)
class Started:
    node: str  # Ray's id
    host: str
    gpus: list[str]  # Ray's numbers for them, on that node
    gpu_problem: str | None = None  # why it runs on the CPU, though it was given a GPU
    gpu_memory: int = 0  # bytes


@dataclass(frozen=True)
class Checked:
    number: int  # from 1
    check: Check
    worked: float  # seconds of training and validating so far


@dataclass(frozen=True)
class Completed:
    check: Check  # the last
    validation: dict[str, float]
    files: dict[str, bytes]  # the detector
    worked: float
    warnings: tuple[str, ...] = ()  # what the detector logged


@dataclass(frozen=True)
class Failed:
    reason: str
    worked: float
    spoils_worker: bool = False


Event = Started | Checked | Completed | Failed
