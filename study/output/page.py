"""`report.html`: the answer, the winner's test figures, and the search behind them."""

from collections.abc import Mapping, Sequence

from study.data import SIMULATED_NOTE
from study.folder import Folder
from study.output.charts import against_settings, history, varying
from study.output.importance import ENOUGH_TRIALS
from study.output.summary import Summary
from study.trials.records import Record
from study.trials.testing import Result
from wmocc import Wafers
from wmocc.evaluation import Evaluation
from wmocc.report import results_context, write_page


def write_report(
    folder: Folder,
    summary: Summary,
    test: Wafers,
    results: Sequence[Result],
    baselines: Mapping[str, Evaluation],
    trials: Sequence[Record],
) -> None:
    winner, importance = results[0], summary["importance"]
    scored = [each for each in trials if each.state != "failed"]
    searched = sorted(varying([t.params for t in scored]), key=lambda n: -importance.get(n, 0))
    settings = [each.finalist.settings for each in results]
    chosen = list(dict.fromkeys([*scored[0].params, *varying(settings)]))
    failures: dict[str | None, list[str]] = {}
    for each in trials:
        if each.state == "failed":
            failures.setdefault(each.reason, []).append(each.job.name)
    notes = [note for note in summary["notes"] if note != SIMULATED_NOTE]
    write_page(
        folder.report,
        "study.output/study.html",
        **results_context(test, winner.scores, winner.evaluation, baselines, notes),
        title=folder.path.resolve().name,
        summary=summary,
        results=results,
        exposure=any(each["exposure_weight"] > 0 for each in settings),
        chosen=chosen,
        shared={name: value for name, value in settings[0].items() if name not in chosen},
        failures=failures,
        enough_trials=bool(searched) and len(scored) >= ENOUGH_TRIALS,
        history=history(scored),
        against_settings=against_settings(scored, searched) if searched else None,
    )
