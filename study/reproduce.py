"""`python -m study.reproduce`: train one run of a study again, with no Ray and no MLflow."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from wmocc.cli import assigned, run, with_read_options
from wmocc.lazy import require

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
@with_read_options
def reproduce(
    data: Annotated[list[Path], Argument(help="The study's labelled wafers.")],
    out: Annotated[Path, Option(help="The folder to save the detector in.")],
    read_options: dict[str, Any],
    setting: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="As for `wmocc fit`.")
    ] = None,
    cpus: Annotated[int, Option(min=1, help="The study's --cpus.")] = 1,
) -> None:
    """Train a detector on a study's split, as a trial does. Each run gives its own command."""
    require("train", "Training")
    import torch

    from study.data import load
    from wmocc import Detector, storage
    from wmocc.settings import checked
    from wmocc.training import prepare

    settings = checked(assigned(setting or []))
    storage.check_destination(out)
    wafers = load(data, read_options, settings)
    torch.set_num_threads(cpus)  # sums depend on how they are shared out
    detector = Detector(**settings.get_params() | {"defect_share": wafers.defect_share})
    detector.fit_prepared(prepare(wafers.train, wafers.validation, settings.backbone))
    detector.save(out)
    print(f"Validation F1 is {detector.validation_['f1']:.4f}. Saved the detector in {out}.")


if __name__ == "__main__":
    run(app)
