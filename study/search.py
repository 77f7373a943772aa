"""`python -m study.search`: tune the detector, test the best trials and keep the winner."""

from pathlib import Path
from time import time as now
from typing import Annotated, Any

import typer
from typer import Option

from study.stopping import resumable, seconds_in
from wmocc.cli import run, with_read_options
from wmocc.lazy import require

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
    time: Annotated[
        str | None, Option(help="End within about this time, finalists included: 90s, 30m, 1h30m.")
    ] = None,
    defect_share: Annotated[
        float | None, Option(help="The share of defects that F1 is weighted to. Else the space's.")
    ] = None,
    address: Annotated[
        str | None, Option(help="Ray's HOST:PORT, or `local`. Else this machine's cluster, if any.")
    ] = None,
    cpus: Annotated[int, Option(min=1, help="Cores for each trial.")] = 1,
    gpus: Annotated[
        float | None, Option(min=0, max=1, help="Share of a GPU for each trial. Else what fits.")
    ] = None,
    read_options: dict[str, Any],
) -> None:
    """Tune the detector, test the best trials and keep the winner. Run it again to resume."""
    require("study", "The study")
    # Libraries are imported as they are needed, so that `--help` and mistakes take no time.
    from study import manifest
    from study.execution import cluster
    from study.execution.screen import Screen
    from study.folder import Folder
    from study.tracking import store

    began, seconds, screen = now(), seconds_in(time), Screen()
    folder = Folder(out) if out else Folder.named_after(space, data)
    searched = manifest.space_for(folder, space, defect_share, screen.note)
    folder.check_writable()
    store.check()
    address = cluster.configure(address)

    with resumable(folder.path):
        from study.data import load
        from study.execution.placement import Placement
        from study.execution.workers import Workers
        from study.tracking.tracker import Tracker
        from study.trials.budget import Budget
        from study.trials.journal import resume_journal
        from study.trials.plan import Plan

        wafers = load(data or [], read_options, searched, folder.simulated)
        origin = manifest.Origin(space, [*map(str, data or [folder.simulated])], read_options)
        placement = Placement(cpus, gpus, joined=address is not None)
        with folder.locked():
            manifest.claim(folder, searched, wafers.identity(), seed, origin)
            manifest.hold_split(folder, wafers.split_fingerprint(), wafers.describe())
            wafers.keep(folder.simulated)
            screen.note(wafers.headline())
            journal, searched = resume_journal(folder.journal), searched.with_trials(trials)
            plan = Plan(journal, searched, seed, wafers.defect_share, folder.weights)
            if done := plan.search.counts.total():
                left = plan.search.left
                screen.note(f"Resuming {folder.path}: {done} trials have ended, {left} to go.")

            backbones = searched.values("backbone")
            with Tracker(folder, screen.note) as tracker:
                with Workers(address, placement, wafers, backbones, folder, screen) as workers:
                    budget = Budget(seconds, began, workers.slots)
                    workers.run("Trials", plan.searching(budget))
                    workers.run("Finalists", retraining := plan.retraining(budget))

                from study.output import results, terminal
                from study.trials import finalists, testing

                screen.note("Evaluating the finalists on the test split.")
                chosen = finalists.choose(plan, retraining)
                tested = [testing.test(each, wafers, folder) for each in chosen]
                summary = results.write(folder, wafers, plan, retraining, tested)
        terminal.show(summary, folder, tracker.directions())


if __name__ == "__main__":
    run(app)
