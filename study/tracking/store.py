"""Where MLflow keeps its records, and how a user gets to see them. It does not import MLflow."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import urlsplit

from wmocc import WmoccError

VIEW = "trials"  # the saved view that the printed address opens


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"


def check() -> None:
    """Refuse a store that no amount of trying would write to."""
    scheme = urlsplit(tracking_uri()).scheme
    advice = "Unset it, or set it to sqlite:///PATH/mlflow.db or an MLflow server's address."
    if tracking_uri().startswith("databricks"):
        raise WmoccError(f"MLFLOW_TRACKING_URI names Databricks, which is not supported. {advice}")
    allowed = os.environ.get("MLFLOW_ALLOW_FILE_STORE", "").lower() in ("true", "1")
    if (scheme == "file" or len(scheme) < 2) and not allowed:  # one letter is a Windows drive
        raise WmoccError(f"MLFLOW_TRACKING_URI names a folder, which MLflow refuses. {advice}")


def is_server() -> bool:
    return tracking_uri().startswith("http")


def sqlite_file() -> Path | None:
    uri = tracking_uri()
    plain = uri.startswith("sqlite:///") and "?" not in uri
    return Path(uri.removeprefix("sqlite:///")).absolute() if plain else None


def artifact_location(key: str) -> str | None:
    """Beside the database, so that a study's folder may move. A server keeps its own files."""
    database = sqlite_file()
    root = database.parent if database else Path.cwd()
    return None if is_server() else (root / "mlartifacts" / key).as_uri()


def directions(experiment: str | None) -> str:
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW}"
    page, uri = f"/#/experiments/{experiment}/runs?{query}", tracking_uri()
    if is_server():
        return without_password(uri).rstrip("/") + page
    database = sqlite_file()
    # `mlflow ui` ignores the variable. It is named only to keep a password off the screen.
    store = shlex.quote(f"sqlite:///{database}") if database else '"$MLFLOW_TRACKING_URI"'
    return f"mlflow ui --backend-store-uri {store}\n          http://127.0.0.1:5000{page}"


def without_password(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)
