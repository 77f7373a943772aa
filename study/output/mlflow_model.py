"""The winner as an MLflow model."""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path


def save(path: Path, detector: Path) -> None:
    """The model names a module that loads the detector, so it holds no pickle."""
    import mlflow.pyfunc

    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        mlflow.pyfunc.save_model(
            Path(scratch, "new"),
            loader_module="study.serving",
            data_path=str(detector),
            pip_requirements=[f"mlflow=={version('mlflow')}"],
        )
        if path.exists():
            path.rename(Path(scratch, "old"))
        shutil.move(Path(scratch, "new"), path)
