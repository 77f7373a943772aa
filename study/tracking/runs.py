"""What a trial's MLflow run holds."""

import json
from collections.abc import Iterable, Mapping
from math import nan
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from study.folder import Folder
from study.tracking.tracker import VIEW
from study.trials.records import ENDED, Record

STATUS = {
    "running": "RUNNING",
    "interrupted": "KILLED",
    "complete": "FINISHED",
    "pruned": "KILLED",
    "failed": "FAILED",
}


def experiment_tags(searched: Iterable[str]) -> dict[str, str]:
    """A saved view for the UI, which otherwise shows no metric or parameter."""
    columns = ["tags.`state`", "metrics.`val_f1`", "metrics.`test_f1`"]
    columns += [f"params.`{name}`" for name in searched]
    view = {"selectedColumns": columns, "orderByKey": "metrics.`val_f1`", "orderByAsc": False}
    return {
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{VIEW}": json.dumps(view),
    }


def state_of(trial: Record, driver_began: float | None) -> str | None:
    """One of `STATUS`, or None for a trial that has never started."""
    if trial.state in ENDED:
        return trial.state
    if trial.attempt is None:
        return None
    running = driver_began is not None and trial.attempt.time >= driver_began
    return "running" if running else "interrupted"


def create(client: MlflowClient, experiment: str, trial: Record, simulated: bool) -> str:
    tags = {"trial": str(trial.number), "data": "simulated" if simulated else "real"}
    began = _milliseconds(trial.attempt.time if trial.attempt else trial.ended or 0)
    return client.create_run(experiment, began, tags, trial.job.name).info.run_id


def update(client: MlflowClient, run: str, trial: Record, state: str) -> None:
    """Points carry the journal's own times, so MLflow takes a repeated one for the same."""
    points = trial.checks
    metrics = []
    for point in points:
        values = {f"loss_{name}": value for name, value in point.losses.items()}
        metrics += _metrics({"val_f1": point.val_f1} | values, point.time, point.step)
    tags = {"state": state}
    if attempt := trial.attempt:
        tags |= {"host": attempt.host, "gpus": ",".join(attempt.gpus) or "none"}

    outcome, ended = trial.outcome, trial.ended
    if outcome and ended:
        values = _prefixed("val", outcome.validation or {}) | {"seconds": outcome.worked}
        values.pop("val_f1", None)  # the last check has it
        if outcome.reason:
            tags["reason"] = outcome.reason
            values["val_f1"] = nan  # so that no early check ranks it above a sound trial
        last = points[-1].step if points else 0
        metrics += _metrics(values, ended, last + (state == "failed"))

    settings = trial.job.settings
    params = [Param(name, _text(value)) for name, value in settings.items() if value is not None]
    client.log_batch(run, metrics, params, [RunTag(*pair) for pair in tags.items()])
    if state == "running":
        client.update_run(run, STATUS[state])
    else:
        client.set_terminated(run, STATUS[state], _milliseconds(ended) if ended else None)


def add_results(
    client: MlflowClient, run: str, finalist: Mapping[str, Any], rank: int, folder: Folder
) -> None:
    """Add a finalist's entry in the summary, its plots, and for the winner the model."""
    values = _prefixed("final_val", finalist["validation"]) | _prefixed("test", finalist["test"])
    values["test_f1_low"], values["test_f1_high"] = finalist["evaluation"]["intervals"]["f1"]
    values["test_same_grid_auroc"] = finalist["evaluation"]["same_grid_auroc"]
    ended = client.get_run(run).info.end_time / 1000
    client.log_batch(run, _metrics(values, ended, 0), tags=[RunTag("finalist", str(rank))])
    for plot in sorted((folder.path / finalist["folder"]).glob("*.png")):
        client.log_artifact(run, str(plot), "plots")
    client.log_dict(run, dict(finalist), "finalist.json")
    if rank == 1:
        client.log_artifacts(run, str(folder.model), "model")
        client.log_artifact(run, str(folder.report))


def _metrics(values: Mapping[str, float | None], time: float, step: int) -> list[Metric]:
    return [Metric(k, v, _milliseconds(time), step) for k, v in values.items() if v is not None]


def _prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}_{name}": value for name, value in values.items()}


def _milliseconds(seconds: float) -> int:
    return round(1000 * seconds)


def _text(value: Any) -> str:
    return ",".join(value) if isinstance(value, list) else str(value)
