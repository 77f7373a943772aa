"""`python -m study.search`: tune the detector, test the best trials and keep the winner."""

import errno
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from wmocc.cli import terminal
from wmocc.cli.input_options import with_read_options
from wmocc.errors import WmoccError

if TYPE_CHECKING:
    from study.data import Data
    from study.folder import Folder
    from study.space.schema import Space

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
@with_read_options
def search(
    *,
    space: Annotated[str, Option(help="A YAML file, or prior, paper, table3 or large.")],
    data: Annotated[
        list[Path] | None, Option(help="Labelled wafers; may be repeated. Else simulated ones.")
    ] = None,
    out: Annotated[Path | None, Option(help="By default studies/<space>-<data>.")] = None,
    trials: Annotated[int | None, Option(min=1, help="How many, in place of the space's.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Seeds sampler and training.")] = 0,
    address: Annotated[
        str | None, Option(help="Ray's HOST:PORT, or `local`. Else this machine's cluster, if any.")
    ] = None,
    cpus: Annotated[int, Option(min=1, help="Cores for each trial.")] = 1,
    gpus: Annotated[
        float | None, Option(min=0, max=1, help="Share of a GPU for each trial. Else 1, if any.")
    ] = None,
    read_options: dict[str, Any],
) -> None:
    """Tune the detector, test the best trials and keep the winner. Run it again to resume."""
    from study.execution import cluster
    from study.folder import Folder
    from study.space import file

    plan = file.load(space)
    if trials:
        plan.trials = min(trials, len(plan.configs) or trials)
    source = data[0].resolve().name.partition(".")[0] if data else "simulated"
    folder = Folder(out or Path("studies", f"{Path(space).stem}-{source}"))
    address = cluster.configure(address)

    for each in (signal.SIGINT, signal.SIGTERM):  # a job in the background inherits SIGINT ignored
        signal.signal(each, signal.default_int_handler)
    try:
        from study.data import load
        from wmocc.io import write_parquet

        found = load(data or [], read_options, plan, folder.simulated)
        with folder.locked():
            folder.claim(_identity(plan, found, seed))
            if found.simulated:  # another release or CPU might draw them differently
                write_parquet(found.wafers, folder.simulated)
            plan.adopt(folder.read_manifest()["defaults"])
            _run(plan, found, folder, seed, address, cpus, gpus)
    except KeyboardInterrupt:
        terminal.note("Stopped. Finished trials are kept: run the same command to resume.")
        raise typer.Exit(130) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise WmoccError(
            f"The disk is full ({error.filename or folder.path}). Finished trials are kept: "
            "free some space and run the same command."
        ) from None


def _run(
    space: "Space",
    data: "Data",
    folder: "Folder",
    seed: int,
    address: str | None,
    cpus: int,
    gpus: float | None,
) -> None:
    from study.execution.placement import Placement
    from study.execution.workers import Workers
    from study.output import results
    from study.screen import Screen
    from study.tracking.session import Tracking
    from study.trials import finalists, journal, plan

    screen = Screen()
    screen.note(data.headline())
    storage = journal.resume_journal(folder.journal)
    search = plan.search(storage, space, seed, data.defect_share, folder.weights)
    if done := search.counts.total():
        screen.note(f"Resuming {folder.path}: {done} trials have ended, {search.left} to go.")

    placement = Placement(cpus, gpus, joined=address is not None)
    with Tracking(folder, screen.note) as tracking:
        with Workers(address, placement, data, space.values("backbone"), folder, screen) as workers:
            workers.run("Trials", search)
            retrain = plan.retrain(storage, space, search.best, folder.weights)
            workers.run("Retraining", retrain)
        chosen = finalists.choose(space, search, retrain)
        screen.note("Evaluating the finalists on the test split.")
        tested = [finalists.test(each, data, folder) for each in chosen]
        summary = results.write(folder, data, search, tested)
    results.show(summary, folder, tracking.directions())


def _identity(space: "Space", data: "Data", seed: int) -> dict[str, Any]:
    """What must be the same for trials to belong to one study, and its first defaults."""
    from wmocc.settings import Settings

    return {
        "data": {"wafers": data.fingerprint, "simulated": data.simulated},
        "space": space.model_dump() | {"config order": list(space.configs)},
        "run": {"--seed": seed},
        "defaults": Settings().get_params(),
    }


if __name__ == "__main__":
    terminal.run(app)
