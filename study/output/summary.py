"""`summary.json`: all that a study found. The terminal, the page and MLflow repeat it."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from study.data import SIMULATED_NOTE, Data
from study.folder import FORMAT, Folder
from study.manifest import Origin
from study.output import answer
from study.output.importance import important
from study.trials.commands import reproduce
from study.trials.plan import Plan
from study.trials.records import CONTROL, ENDED
from study.trials.stage import Stage
from study.trials.testing import Result
from wmocc.evaluation import Evaluation, within_noise
from wmocc.wording import count

Summary = dict[str, Any]


def summarise(
    folder: Folder,
    data: Data,
    plan: Plan,
    retraining: Stage,
    results: list[Result],
    baselines: Mapping[str, Evaluation],
) -> Summary:
    search, origin, winner = plan.search, Origin.of(folder), results[0]
    control = next((each for each in results if each.finalist.is_control), None)
    gain = answer.gain(winner, control, data) if control else None
    verdicts = [(each.scores, each.evaluation.threshold) for each in results]
    ended, (worked, available) = search.records(*ENDED), search.usage
    last = max(each.ended or 0 for each in ended + retraining.records(*ENDED))
    return {
        "format": FORMAT,
        "answer": answer.sentence(winner, control, gain, plan.space.constraints),
        "gain": asdict(gain) if gain else None,
        "warning": answer.too_small(search.records("complete"), data),
        "space": origin.space,
        "date": datetime.fromtimestamp(last).astimezone().isoformat(timespec="seconds"),
        "data": data.describe() | {"files": origin.data},
        "trials": {state: search.counts[state] for state in ENDED},
        "finalists": [_entry(each, folder, origin) for each in results],
        "control": _entry(control, folder, origin) if control else None,
        "baselines": {name: each.metrics for name, each in baselines.items()},
        "within_noise": within_noise(data.test, verdicts, data.defect_share),
        "importance": important(ended),
        "workers": {
            "working_seconds": worked,
            "available_seconds": available,
            "idle_share": 1 - worked / available if available else None,
        },
        "experiment": folder.experiment(),
        "notes": [SIMULATED_NOTE] * data.simulated + data.notes + _notes(plan, retraining, results),
    }


def _entry(result: Result, folder: Folder, origin: Origin) -> dict[str, Any]:
    each, saved = result.finalist, result.finalist.trainings[0]
    return {
        "trial": None if each.is_control else each.number,
        "name": each.name,
        "params": each.settings,
        "validation": each.validation,
        "test": result.evaluation.metrics,
        "seeds": [{"seed": t.job.settings["seed"], "val_f1": t.f1} for t in each.trainings],
        "evaluation": result.evaluation.to_dict(),
        "training": {"stage": saved.stage, "number": saved.number},
        "command": reproduce(each.settings, origin),
        "folder": result.folder.relative_to(folder.path).as_posix(),
    }


def _notes(plan: Plan, retraining: Stage, results: list[Result]) -> list[str]:
    """What did not go as the space asked."""
    notes, finalists = [], [each.finalist for each in results]
    if (ended := plan.search.counts.total()) < plan.search.total:
        notes.append(f"--time ended the search after {count(ended, 'trial')}. Run again for more.")
    for each in finalists:
        if each.problem:
            notes.append(f"Retraining {each.name} failed, so it stays as it was: {each.problem}")
    if hurried := [each for each in finalists if not (each.as_planned or each.problem)]:
        names = ", ".join(f"{each.name} ({each.settings['steps']:,} steps)" for each in hurried)
        notes.append(f"To end within --time, these had less training than planned: {names}.")
    if not plan.has_control:
        notes.append("This study ended before studies had a control. Raise --trials to train one.")
    elif not any(each.is_control for each in finalists):
        failed = [each for each in retraining.records("failed") if each.job.of == CONTROL]
        notes += [f"The control failed: {each.reason}" for each in failed[:1]]
    return notes
