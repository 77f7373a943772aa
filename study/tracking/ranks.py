"""What a finalist's run gains when the study ends, and loses if the study is extended."""

from collections.abc import Mapping
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, LoggedModelStatus, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from study.folder import Folder
from study.tracking.runs import metrics, prefixed


def award(
    client: MlflowClient, run_id: str, finalist: Mapping[str, Any], rank: int, folder: Folder
) -> None:
    """Add a finalist's entry in the summary and its plots, and for the winner the model."""
    run = client.get_run(run_id)
    model = _logged_model(client, run, folder) if rank == 1 else None
    values = prefixed("final_val", finalist["validation"]) | prefixed("test", finalist["test"])
    values["test_f1_low"], values["test_f1_high"] = finalist["evaluation"]["intervals"]["f1"]
    values["test_same_grid_auroc"] = finalist["evaluation"]["same_grid_auroc"]
    points = metrics(values, run.info.end_time / 1000, 0, model)
    client.log_batch(run_id, points, tags=[RunTag("finalist", str(rank))])
    for plot in sorted((folder.path / finalist["folder"]).glob("*.png")):
        client.log_artifact(run_id, str(plot), "plots")
    client.log_dict(run_id, dict(finalist), "finalist.json")
    if rank == 1:
        client.log_artifacts(run_id, str(folder.model), "model")
        client.log_artifact(run_id, str(folder.report))


def withdraw(client: MlflowClient, run_id: str, folder: Folder) -> None:
    """A former winner keeps its model, which may be in use, but not a report that names it."""
    run, report = client.get_run(run_id), folder.report.name
    if report in (each.path for each in client.list_artifacts(run_id)):
        get_artifact_repository(run.info.artifact_uri, client.tracking_uri).delete_artifacts(report)
    for model in client.search_logged_models([run.info.experiment_id]):
        if model.source_run_id == run_id and "winner" in model.tags:
            client.delete_logged_model_tag(model.model_id, "winner")
    client.delete_tag(run_id, "finalist")


def _logged_model(client: MlflowClient, run: Run, folder: Folder) -> str:
    """The entry in MLflow's Models tab."""
    experiment, run_id = run.info.experiment_id, run.info.run_id
    models = client.search_logged_models([experiment])
    model = next((each for each in models if each.source_run_id == run_id), None)
    model = model or client.create_logged_model(experiment, "detector", run_id, {}, run.data.params)
    if not (run.outputs and run.outputs.model_outputs):
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
    if model.status != LoggedModelStatus.READY:
        client.log_model_artifacts(model.model_id, str(folder.model))
        client.finalize_logged_model(model.model_id, LoggedModelStatus.READY)
    client.set_logged_model_tags(model.model_id, {"winner": "true"})
    return model.model_id
