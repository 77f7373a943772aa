"""What a study leaves behind: the winner, the report, the summary and a table."""

from typing import Any

import optuna
from optuna.trial import create_trial
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from study.data import SIMULATED_NOTE, Data
from study.folder import FORMAT, Folder, write_json
from study.output import mlflow_model
from study.output.charts import Point
from study.output.page import Row, study_page
from study.trials.finalists import Tested
from study.trials.records import ENDED, Record
from study.trials.stage import Stage
from wmocc import storage
from wmocc.evaluation import baselines, within_noise

ENOUGH_FOR_IMPORTANCE = 8  # trials


def write(folder: Folder, data: Data, search: Stage, tested: list[Tested]) -> dict[str, Any]:
    """Write the results, and return the summary. That goes last: it vouches for the rest."""
    winner = tested[0]
    storage.write(folder.detector, storage.read(winner.finalist.weights))
    mlflow_model.save(folder.model, folder.detector)

    rivals = baselines(data.validation, data.test, data.defect_share)
    verdicts = [(each.scores, each.evaluation.threshold) for each in tested]
    noise = within_noise(data.test, verdicts, data.defect_share)
    notes = data.notes + [
        f"{each.finalist.name} is as the search left it, since retraining failed: {problem}"
        for each in tested
        if (problem := each.finalist.problem)
    ]
    ended = search.records(*ENDED)
    importance = _importance(search)
    study_page(
        folder.report,
        title=folder.path.resolve().name,
        finalists=[_for_report(each) for each in tested],
        baselines=rivals,
        test=data.test,
        scores=winner.scores,
        trials=[Point(t.number, t.params, t.state, _last_f1(t)) for t in ended],
        importance=importance,
        within_noise=noise,
        simulated=data.simulated,
        notes=notes,
    )
    worked, available = search.usage
    summary = {
        "format": FORMAT,
        "data": data.describe(),
        "trials": {state: search.counts[state] for state in ENDED},
        "finalists": [_for_summary(each, folder) for each in tested],
        "baselines": {name: each.metrics for name, each in rivals.items()},
        "within_noise": noise,
        "importance": importance,
        "workers": {
            "working_seconds": worked,
            "available_seconds": available,
            "idle_share": 1 - worked / available if available else None,
        },
        "experiment": folder.experiment(),
        "notes": [SIMULATED_NOTE, *notes] if data.simulated else notes,
    }
    write_json(folder.summary, summary)
    return summary


def show(summary: dict[str, Any], folder: Folder, mlflow: str) -> None:
    table = Table("", "Val. F1", "Test F1", "95% interval", "AUROC", box=box.SIMPLE_HEAD)
    for each in summary["finalists"]:
        low, high = each["evaluation"]["intervals"]["f1"]
        f1s = (f"{each[side]['f1']:.4f}" for side in ("validation", "test"))
        interval = "" if low is None else f"{low:.3f} to {high:.3f}"
        table.add_row(Text(each["name"]), *f1s, interval, f"{each['test']['auroc']:.4f}")
    for name, each in summary["baselines"].items():
        table.add_row(name, "", f"{each['f1']:.4f}", "", f"{each['auroc']:.4f}", style="dim")
    Console().print(table)
    counts = ", ".join(f"{count} {state}" for state, count in summary["trials"].items())
    print(f"Trials: {counts}. F1 is weighted to {summary['data']['defect_share']:.1%} defects.")
    if summary["within_noise"]:
        print("The finalists differ by no more than noise.")
    for note in summary["notes"]:
        print(note)
    print(f"\nDetector  {folder.detector}  ({summary['finalists'][0]['name']})")
    print(f"Report    {folder.report}")
    print(f"Trials    {mlflow}")


def _for_report(tested: Tested) -> Row:
    each = tested.finalist
    exposure = each.settings["exposure_weight"] > 0
    return Row(each.name, each.settings, each.validation, tested.evaluation, exposure)


def _for_summary(tested: Tested, folder: Folder) -> dict[str, Any]:
    each = tested.finalist
    return {
        "trial": each.trial.number,
        "name": each.name,
        "params": each.settings,
        "validation": each.validation,
        "test": tested.evaluation.metrics,
        "seeds": [{"seed": t.job.settings["seed"], "val_f1": t.f1} for t in each.trainings],
        "evaluation": tested.evaluation.to_dict(),
        "folder": tested.folder.relative_to(folder.path).as_posix(),
    }


def _last_f1(trial: Record) -> float | None:
    return None if trial.state == "failed" else trial.checks[-1].val_f1


def _importance(search: Stage) -> dict[str, float]:
    """What sets the best quarter apart, ranking trials by how far they got and then by F1."""
    ranked = optuna.create_study(direction="maximize")
    stored = search.study.get_trials(deepcopy=False)
    for trial in search.records(*ENDED):
        if (f1 := _last_f1(trial)) is not None and trial.params:
            ranked.add_trial(
                create_trial(
                    value=len(trial.checks) + f1,
                    params=trial.params,
                    distributions=stored[trial.number].distributions,
                )
            )
    if len({trial.value for trial in ranked.get_trials(deepcopy=False)}) < ENOUGH_FOR_IMPORTANCE:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    found = optuna.importance.get_param_importances(ranked, evaluator=evaluator)
    return {name: float(share) for name, share in found.items()}
