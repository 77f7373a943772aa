"""What a study leaves in its folder: the winner, the report and the summary."""

from study.data import Data
from study.folder import Folder, write_json
from study.output import mlflow_model
from study.output.page import write_report
from study.output.summary import Summary, summarise
from study.trials.plan import Plan
from study.trials.records import ENDED
from study.trials.stage import Stage
from study.trials.testing import Result
from wmocc import storage
from wmocc.evaluation import baselines


def write(
    folder: Folder, data: Data, plan: Plan, retraining: Stage, results: list[Result]
) -> Summary:
    """The summary goes last: it vouches for the rest."""
    storage.write(folder.detector, storage.read(results[0].finalist.weights))
    mlflow_model.save(folder.model, folder.detector)
    rivals = baselines(data.validation, data.test, data.defect_share)
    summary = summarise(folder, data, plan, retraining, results, rivals)
    write_report(folder, summary, data.test, results, rivals, plan.search.records(*ENDED))
    write_json(folder.summary, summary)
    return summary
