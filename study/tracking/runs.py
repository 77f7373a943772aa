"""What the MLflow run of one training holds, be that a trial, a retraining or the control."""

import shlex
from collections.abc import Mapping
from math import nan
from textwrap import indent
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from study.folder import Folder
from study.manifest import Origin
from study.trials.commands import reproduce
from study.trials.journal import RETRAIN, SEARCH
from study.trials.records import CONTROL, ENDED, Record

Key = tuple[str, int]  # a stage, and a number within it
NUMBERED_BY = {SEARCH: "trial", RETRAIN: "retraining"}  # a tag
STATUS = {
    "running": "RUNNING",
    "interrupted": "KILLED",
    "complete": "FINISHED",
    "pruned": "KILLED",
    "failed": "FAILED",
}


def key_of(run: Run) -> Key | None:
    tags = run.data.tags
    return next(((stage, int(tags[t])) for stage, t in NUMBERED_BY.items() if t in tags), None)


def state_of(trial: Record, driver_began: float | None) -> str | None:
    """One of `STATUS`, or None for a trial that has never started."""
    if trial.state in ENDED:
        return trial.state
    if trial.attempt is None:
        return None
    running = driver_began is not None and trial.attempt.time >= driver_began
    return "running" if running else "interrupted"


def create(
    client: MlflowClient, experiment: str, folder: Folder, trial: Record, retrains: str | None
) -> str:
    """`retrains` is the run of the trial that this one trains again."""
    manifest, origin, job = folder.read_manifest(), Origin.of(folder), trial.job
    name, command = job.name, reproduce(job.settings, origin)
    tags = {
        NUMBERED_BY[trial.stage]: str(trial.number),
        "study": folder.path.resolve().name,
        "space": origin.space,
        "data": "simulated" if manifest["data"]["simulated"] else "real",
        "data_files": ", ".join(origin.data),
        "command": command,
    }
    description = (
        f"To train this detector again:\n\n{_code_block(command)}\n\n"
        "For these settings on other wafers, give the same arguments to `wmocc fit`."
    )
    if job.of not in (None, CONTROL):
        name, tags["of_trial"] = f"{name} retrained", str(job.of)
    if retrains:
        tags["of_run"] = retrains
        link = f"[trial {job.of}](#/experiments/{experiment}/runs/{retrains})"
        description = f"A retraining of {link}. {description}"
    if job.settings["seed"] != manifest["run"]["--seed"]:
        name += f", seed {job.settings['seed']}"
    tags = {k: v[:8000] for k, v in (tags | {"mlflow.note.content": description}).items()}
    began = _milliseconds(trial.attempt.time if trial.attempt else trial.ended or 0)
    return client.create_run(experiment, began, tags, name).info.run_id


def update(client: MlflowClient, run: str, trial: Record, state: str) -> None:
    """Points carry the journal's own times, so MLflow takes a repeated one for the same."""
    points, tags = [], {"state": state}
    for check in trial.checks:
        values = {"val_f1": check.val_f1} | prefixed("loss", check.losses)
        points += metrics(values, check.time, check.step)
    if attempt := trial.attempt:
        tags |= {"host": attempt.host, "gpus": ",".join(attempt.gpus) or "none"}

    outcome, ended = trial.outcome, trial.ended
    if outcome and ended:
        values = prefixed("val", outcome.validation or {}) | {"seconds": outcome.worked}
        values.pop("val_f1", None)  # the last check has it
        if outcome.reason:
            tags["reason"] = outcome.reason
            values["val_f1"] = nan  # so that no early check ranks it above a sound trial
        last = trial.checks[-1].step if trial.checks else 0
        points += metrics(values, ended, last + (state == "failed"))

    settings = [Param(*pair) for pair in params(trial).items()]
    client.log_batch(run, points, settings, [RunTag(*pair) for pair in tags.items()])
    if state == "running":
        client.update_run(run, STATUS[state])
    else:
        client.set_terminated(run, STATUS[state], _milliseconds(ended) if ended else None)


def params(trial: Record) -> dict[str, str]:
    return {
        name: ",".join(value) if isinstance(value, list) else str(value)
        for name, value in trial.job.settings.items()
        if value is not None
    }


def metrics(
    values: Mapping[str, float | None], time: float, step: int, model: str | None = None
) -> list[Metric]:
    known = {name: value for name, value in values.items() if value is not None}
    return [Metric(*pair, _milliseconds(time), step, model_id=model) for pair in known.items()]


def prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}_{name}": value for name, value in values.items()}


def _code_block(command: str) -> str:
    """Markdown in short lines: MLflow widens the whole page to fit a long one."""
    lines = [""]
    for word in shlex.split(command):
        if word.startswith("--") and len(lines[-1]) > 50:
            lines.append("  ")
        lines[-1] += f"{shlex.quote(word)} "
    return indent("\\\n".join(lines).rstrip(), "    ")


def _milliseconds(seconds: float) -> int:
    return round(1000 * seconds)
