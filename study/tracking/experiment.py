"""A study's experiment in MLflow: found again after it, or the study's folder, is renamed."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.store.tracking import DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH

from study.folder import Folder
from study.tracking import runs, store
from study.trials.records import Record


def connect() -> MlflowClient:
    """MLflow makes its tables one by one, and cannot mend a database that has only some."""
    if (path := store.sqlite_file()) and not path.exists():
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
            draft = Path(scratch, "mlflow.db")
            made = SqlAlchemyStore(f"sqlite:///{draft}", DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH)
            made.engine.dispose()  # Windows cannot rename an open file
            with FileLock(f"{path}.lock"):
                if not path.exists():  # another study may have been quicker
                    draft.rename(path)
    return MlflowClient(store.tracking_uri())


def find_or_create(client: MlflowClient, folder: Folder, trials: Mapping[runs.Key, Record]) -> str:
    manifest, here = folder.read_manifest(), folder.path.resolve()
    tags = {"study_id": manifest["id"], "folder": str(here)} | _views(manifest["space"]["search"])
    kin = client.search_experiments(ViewType.ALL, filter_string=f"tags.study_id='{manifest['id']}'")
    found = (
        next((each for each in kin if each.tags["folder"] == str(here)), None)
        or client.get_experiment_by_name(folder.experiment())
        or next((each for each in kin if _has_moved_here(client, each, trials)), None)
    )
    if not found:
        location = store.artifact_location(folder.key())
        return client.create_experiment(folder.experiment(), location, tags)
    if found.lifecycle_stage == "deleted":
        client.restore_experiment(found.experiment_id)
    place = Path(found.tags.get("folder", here))
    if place != here and found.name == folder.experiment(place):  # not a name that a user gave
        client.rename_experiment(found.experiment_id, folder.experiment())
    for name, value in tags.items():
        if found.tags.get(name) != value:
            client.set_experiment_tag(found.experiment_id, name, value)
    return found.experiment_id


def runs_of(client: MlflowClient, experiment: str) -> Iterator[tuple[runs.Key, Run]]:
    """The runs that a study made, oldest first."""
    token = None
    while True:
        page = client.search_runs([experiment], "", ViewType.ALL, 200, ["start_time"], token)
        yield from ((key, run) for run in page if (key := runs.key_of(run)))
        if not (token := page.token):
            return


def _has_moved_here(
    client: MlflowClient, experiment: Experiment, trials: Mapping[runs.Key, Record]
) -> bool:
    """A copy gets an experiment of its own, since it and its original may go separate ways."""
    with suppress(OSError, ValueError):
        if (
            Folder(Path(experiment.tags["folder"])).read_manifest()["id"]
            == experiment.tags["study_id"]
        ):
            return False
    return all(  # the original may lie on another machine, and have gone its way already
        key in trials and run.data.params.items() <= runs.params(trials[key]).items()
        for key, run in runs_of(client, experiment.experiment_id)
    )


def _views(searched: Mapping[str, object]) -> dict[str, str]:
    """Saved views for the UI, which otherwise shows no metric or parameter."""
    columns = ["tags.`finalist`", "tags.`state`", "params.`steps`"]
    columns += [f"metrics.`{name}`" for name in ("final_val_f1", "test_f1", "val_f1")]
    columns += [f"params.`{name}`" for name in searched if name != "steps"]
    view = {"selectedColumns": columns, "orderByKey": "tags.`finalist`", "orderByAsc": True}
    return {
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{store.VIEW}": json.dumps(view),
    }
