"""`python -m study.search`: tune the detector, test the best trials and keep the winner."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from study.stopping import resumable
from wmocc.cli import run, with_read_options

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
    # Libraries are imported as they are needed, so that `--help` and mistakes take no time.
    from study.execution import cluster
    from study.folder import Folder, identity
    from study.space import file

    searched = file.load(space).with_trials(trials)
    folder = Folder(out) if out else Folder.named_after(space, data)
    folder.check_writable()
    address = cluster.configure(address)

    with resumable(folder.path):
        from study.data import load
        from study.execution.placement import Placement
        from study.execution.workers import Workers
        from study.output import results
        from study.screen import Screen
        from study.tracking.tracker import Tracker
        from study.trials import finalists, journal, plan

        screen, placement = Screen(), Placement(cpus, gpus, joined=address is not None)
        wafers = load(data or [], read_options, searched, folder.simulated)
        with folder.locked():
            folder.claim(identity(searched, wafers.identity(), seed))
            wafers.keep(folder.simulated)
            searched.adopt(folder.read_manifest()["defaults"])
            screen.note(wafers.headline())

            record = journal.resume_journal(folder.journal)
            tried = plan.search(record, searched, seed, wafers.defect_share, folder.weights)
            done, left = tried.counts.total(), tried.left
            if done:
                screen.note(f"Resuming {folder.path}: {done} trials have ended, {left} to go.")
            backbones = searched.values("backbone")
            with Tracker(folder, screen.note) as tracker:
                with Workers(address, placement, wafers, backbones, folder, screen) as workers:
                    workers.run("Trials", tried)
                    retrained = plan.retrain(record, searched, tried.best, folder.weights)
                    workers.run("Retraining", retrained)
                chosen = finalists.choose(searched, tried, retrained)
                screen.note("Evaluating the finalists on the test split.")
                tested = [finalists.test(each, wafers, folder) for each in chosen]
                summary = results.write(folder, wafers, tried, tested)
        results.show(summary, folder, tracker.directions())


if __name__ == "__main__":
    run(app)
