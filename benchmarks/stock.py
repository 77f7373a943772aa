"""The stock recipe: our model, data, batch and steps, run as Ray's and torch's tutorials would.

A DataLoader, eager float32, `OptunaSearch`, `ASHAScheduler`, `MLflowLoggerCallback`, one trial a
core, and the whole validation split at each report. In fairness it shares the data through the
object store, synthesises a batch at a time, and keeps our optimiser and our cleaned pool.

python -m benchmarks.stock --space FILE --data PATH --out DIR [--seed N]
"""

import argparse
import json
import os
import signal
import time
from functools import partial
from pathlib import Path

from study.execution import cluster
from study.space import file


def loader(data, settings, device):
    """Batches of one canvas side each, drawn and damaged as the product's are."""
    import numpy as np
    import torch

    from wmocc.training.batches import Batches

    ours = Batches(data, settings, torch.device("cpu"))
    sides, turns = list(ours.turns), np.array([*ours.turns.values()])

    class Steps(torch.utils.data.Dataset):
        def __len__(self):
            return settings.steps

        def __getitem__(self, step):
            ours.generator.manual_seed(settings.seed * settings.steps + step)
            side = np.random.default_rng([settings.seed, step]).choice(sides, p=turns / turns.sum())
            normals = ours.normals(side, size := ours.size(side))
            fields = ours._exposed(normals) if settings.exposure_weight else [normals]
            return next(ours._dealt(fields, size))

    for_gpu = {"num_workers": 4, "pin_memory": True, "multiprocessing_context": "fork"}
    return torch.utils.data.DataLoader(Steps(), None, **for_gpu if device.type == "cuda" else {})


def train(settings, data, report):
    import torch

    from wmocc.evaluation import metrics
    from wmocc.training import fitting, loop, optimiser

    model = fitting.first_model(settings, data.names)
    defective = data.held_out.defective
    device, steps = model.centre.device, settings.steps
    stepper = optimiser.Optimiser(model, settings, half=False)
    for step, batch in enumerate(loader(data, settings, device)):
        stepper.rate.fill_(settings.learning_rate * loop.schedule(step / steps))
        warm = torch.tensor(float(step >= loop.WARM_UP * steps), device=device)
        model.zero_grad()
        moved = batch._make(part.to(device, non_blocking=True) for part in batch)
        terms = model.losses(moved, warm)
        model.weighted(terms).backward()
        stepper.step()
        if (step + 1) * loop.CHECKS % steps < loop.CHECKS:
            scores = fitting.scorer_for(model, data).scores(data.held_out.exhibit).total
            cut = metrics.best_f1(scores, defective, settings.defect_share)
            f1 = metrics.summary(scores, defective, cut, settings.defect_share)["f1"]
            losses = {name: term.item() for name, term in terms.items()}
            report({"val_f1": f1, "last": step + 1 == steps} | losses)


def define(ranges, trial):
    for name, each in ranges.items():
        each.suggest(trial, name)


def search(space, path, out, seed):
    cluster.configure("local")  # only so that Ray contacts no other host
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", TUNE_MAX_PENDING_TRIALS_PG="auto")
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from ray.tune.schedulers import ASHAScheduler
    from ray.tune.search.optuna import OptunaSearch

    import wmocc
    from wmocc.data.split import split
    from wmocc.settings import checked
    from wmocc.training.dataset import prepare

    parts = split(wmocc.read(path))
    fixed = space.fixed | {"seed": seed, "defect_share": space.defect_share}

    def trainable(config, data):
        def report(found):
            if found["last"]:
                with (out / "finished.jsonl").open("a") as file:
                    print(json.dumps(found | {"time": time.time()}), file=file)
            tune.report(found)

        train(checked(config | fixed), data, report)

    pruning = space.pruning and ASHAScheduler(
        max_t=8,
        grace_period=space.pruning.first_check,
        reduction_factor=space.pruning.reduction_factor,
    )
    start = [space.start] if space.start else None
    searcher = OptunaSearch(partial(define, space.search), "val_f1", "max", start, seed=seed)
    out.mkdir(parents=True, exist_ok=True)
    with cluster.connected(None, "stock"):
        results = tune.Tuner(
            tune.with_parameters(trainable, data=prepare(parts.train, parts.validation, "conv")),
            tune_config=tune.TuneConfig(
                metric="val_f1",
                mode="max",
                search_alg=searcher,
                scheduler=pruning,
                num_samples=space.trials,
                max_concurrent_trials=os.cpu_count(),
            ),
            run_config=tune.RunConfig(
                storage_path=str(out),
                callbacks=[
                    MLflowLoggerCallback(f"sqlite:///{out}/mlflow.db", experiment_name="stock")
                ],
                verbose=0,
            ),
        ).fit()
    assert not results.errors, results.errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--space", "--data", "--out"):
        parser.add_argument(name, required=True)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    from benchmarks import stock  # so that workers import the trainable's helpers by name

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it shuts Ray down
    stock.search(file.load(given.space), given.data, Path(given.out).resolve(), given.seed)
