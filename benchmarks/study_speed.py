"""What the study finds, and how soon, beside random search and the stock recipe.

Use an idle machine. Every run stops as soon as its figure is known, and so do a median's seeds.
"""

import argparse
import tempfile
from dataclasses import dataclass, fields, replace
from itertools import chain
from math import inf
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks import common
from benchmarks.study_run import Run, content_of
from wmocc import read
from wmocc.io import write_parquet
from wmocc.settings import AFRESH

ENDLESS = 10_000  # trials, so that no run reaches its finalists


@dataclass(frozen=True)
class Size:
    space: str = "prior"
    normal: str = "Edge-Ring,Edge-Loc"  # the patterns to relabel
    goal: float = 0.965  # validation F1
    goal_seeds: int = 1
    goal_seconds: int = 150  # after which a run is given up
    sampler_seeds: int = 5
    sampler_seconds: int = 100  # that random search gets
    fresh_steps: int = 1000  # of a trial that must reach the goal from nothing
    trials: int = 8  # for trials an hour


FULL = Size()


def default_study(data, scratch, size=FULL):
    with Run("ours", data, scratch / "default", space=size.space) as run:
        summary, seconds = run.summary()
    yield "The default study: test F1; time", "0.973; 300 s", f"{_f1s(summary)}; {seconds:.0f} s"


def relabelled_study(data, scratch, size=FULL):
    with Run("ours", _relabelled(data, scratch, size), scratch / "other", space=size.space) as run:
        yield f"With {size.normal} relabelled normal", "0.95", _f1s(run.summary()[0])


def samplers(data, scratch, size=FULL):
    """Random search runs for a set time, and TPE until it has as good a trial or as long."""
    data, seconds, shares = _relabelled(data, scratch, size), size.sampler_seconds, []
    for seed in range(size.sampler_seeds):
        same = {"seed": seed, "space": size.space, "trials": ENDLESS}
        plain = {"sampler": "random", "pruning": False}
        with Run("ours", data, scratch / f"random{seed}", **same, **plain) as run:
            best = max(each.f1 for each in run.until(lambda _: False, seconds))
        with Run("ours", data, scratch / f"tpe{seed}", **same) as run:
            shares.append(run.time_to(best, seconds) / seconds)
    middle, *each = (f"{s:.2f}" if s < inf else "over 1" for s in (median(shares), *shares))
    measure = f"There, share of random search's {seconds} s that TPE with pruning needs to match it"
    yield measure, "0.5", f"{middle} (by seed: {', '.join(each)})"


def time_to_goal(data, scratch, size=FULL):
    """The stock recipe as it comes starts afresh. It is also given the shipped detector."""

    def seconds(name, program, **changes):
        times = []
        while len(times) < size.goal_seeds and 2 * times.count(inf) < size.goal_seeds:
            home, seed = scratch / f"{name}{len(times)}", len(times)
            with Run(program, data, home, seed, size.space, trials=ENDLESS, **changes) as run:
                times.append(run.time_to(size.goal, size.goal_seconds))
        return inf if 2 * times.count(inf) >= size.goal_seeds else median(times)

    def against(ours, stock):
        said = [f"{s:.0f} s" if s < inf else f"over {size.goal_seconds} s" for s in (ours, stock)]
        ratio = f"{'over ' * (stock == inf)}{min(stock, size.goal_seconds) / ours:.1f}x: "
        return ratio * (ours < inf) + " against ".join(said)

    fresh = _fresh(size, steps=size.fresh_steps)
    ours, stock = seconds("ours", "ours"), seconds("stock", "stock", **fresh)
    measure = f"Time until a finished trial has validation F1 {size.goal}, against the stock recipe"
    yield measure, "5x sooner", against(ours, stock)
    yield "The same from a fresh start", "", against(seconds("fresh", "ours", **fresh), stock)
    yield "The same if both start from `builtin`", "", against(ours, seconds("warm", "stock"))


def trials_an_hour(data, scratch, size=FULL):
    """Both start afresh. So few trials are all random draws, and the same for both programs."""

    def finished(program):
        changes = _fresh(size) | {"trials": size.trials, "pruning": False, "start": {}}
        with Run(program, data, scratch / f"hour-{program}", 0, size.space, **changes) as run:
            return run.until(lambda found: len(found) >= size.trials)[: size.trials]

    runs = finished("ours"), finished("stock")
    ours, stock = (3600 * size.trials / each[-1].seconds for each in runs)
    measure = f"Trials an hour without pruning, over {size.trials} and with start-up"
    yield measure, "2.5x", f"{ours / stock:.1f}x: {ours:.0f} against {stock:.0f}"
    f1s = [mean(trial.f1 for trial in each) for each in runs]
    yield "Their mean validation F1", "", "{:.4f} against {:.4f}".format(*f1s)


def _f1s(summary):
    winner, control = (each["test"]["f1"] for each in (summary["finalists"][0], summary["control"]))
    gain = "{:+.4f} to {:+.4f}".format(*summary["gain"]["interval"])
    return f"{winner:.4f} (the control {control:.4f}; gain {gain})"


def _fresh(size, **fixed):
    """The space's changes for a start from nothing, which takes a higher learning rate."""
    space, rate = content_of(size.space), AFRESH["learning_rate"]
    return {
        "fixed": space.get("fixed", {}) | {"init": "fresh"} | fixed,
        "search": space["search"]
        | {"learning_rate": {"low": rate / 3, "high": 2 * rate, "log": True}},
        "start": space.get("start", {}) | {"learning_rate": rate},
    }


def _relabelled(data, scratch, size):
    if not (path := scratch / "relabelled.parquet").exists():
        wafers = read(data)
        chosen = np.isin(wafers.label, size.normal.split(","))
        assert chosen.any(), f"No wafer is labelled {size.normal}"
        write_parquet(replace(wafers, label=np.where(chosen, "none", wafers.label)), path)
    return path


if __name__ == "__main__":
    table = (default_study, relabelled_study, samplers, time_to_goal, trials_an_hour)
    parts = {part.__name__: part for part in table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="labelled WM-811K wafers")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for field in fields(Size):
        option = f"--{field.name.replace('_', '-')}"
        parser.add_argument(option, type=field.type, default=field.default, help="%(default)s")
    given = parser.parse_args()
    size = Size(**{field.name: getattr(given, field.name) for field in fields(Size)})
    with tempfile.TemporaryDirectory() as scratch:
        rows = (parts[name](given.data.resolve(), Path(scratch), size) for name in given.only)
        common.print_table(common.HEADER, chain.from_iterable(rows))
