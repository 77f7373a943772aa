import base64
import io

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from study import manifest
from study.data import Data
from study.folder import Folder
from study.output.page import write_report
from study.output.summary import summarise
from study.trials.finalists import choose
from study.trials.records import ENDED
from study.trials.testing import Result
from tests.support.plays import play, play_all, reopened
from wmocc.evaluation import baselines, evaluate

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def report(visit, tmp_path, wafers, scores):
    """Open the page of a study whose trials, and then whose retrainings, had these F1s."""

    def report(f1s, retrained, simulated=False, **space):
        folder = Folder(tmp_path / "study")
        plan = reopened(tmp_path, trials=len(f1s), retrain={"steps": 2000}, **space)
        origin = manifest.Origin("mine.yaml", ["<i>week 12.csv"])
        manifest.claim(folder, plan.space, {}, 0, origin)
        for f1 in f1s:
            play(plan.search, f1, checks=2 if f1 else 0)
        play_all(again := plan.retraining(), *retrained)
        data = Data(wafers, wafers, wafers, wafers, 0.464, simulated, 0, "", ["Split by wafer."])
        results = [
            Result(each, folder.finalists, scores, evaluate(wafers, scores, 0.5 + n / 100, 0.464))
            for n, each in enumerate(choose(plan, again))
        ]
        rivals = baselines(wafers, wafers, 0.464)
        summary = summarise(folder, data, plan, again, results, rivals)

        def write(path):
            folder.report = path
            write_report(folder, summary, wafers, results, rivals, plan.search.records(*ENDED))

        return visit(write), results[0].evaluation

    return report


def test_the_study_page_has_every_part(report, wafers, scores):
    f1s = [0.5, 0.6, 0.7, 0.2, 0.9, 0.1, 0.91, 0.3, None]
    page, winner = report(f1s, [0.8, 0.85, 0.95])
    names = ["Trial 4", "Trial 6", "Control", "Flag everything", "Fail rate"]
    expect(page.locator("#comparison tbody th")).to_have_text(names)
    for where, text in [
        ("main > :first-child", "gained nothing that stands out from chance"),
        ("#origin", "mine.yaml, searched on <i>week 12.csv. Its last trial ended on 20"),
        ("#too-small", "too small to tell the trials apart"),
        ("tr.winner", "2,000"),
        ("tr.winner", "{:.3f} to {:.3f}".format(*winner.intervals["f1"])),
        ("tr.winner", f"{winner.same_grid_auroc:.3f}"),
        ("#noise", "no more than noise"),
        ("#notes", "Split by wafer."),
        ("main", "chosen knowing WM-811K's classes"),
        ("#confusion svg", f"{winner.confusion['passed']:,}"),
        ("#patterns svg", next(iter(winner.patterns))),
        ("#threshold svg", "Threshold 0.5"),
        ("#trials", "5 complete, 3 stopped early, 1 failed"),
        ("#trials svg", "F1 in the search"),
        ("#importance", "No setting stands out from chance"),
        ("#failures", "Trial 8: <b>broke</b>"),
        ("#parameters svg", "latent_dim"),
        ("#shared", "width 4"),
        ("#command", "python -m study.reproduce '<i>week 12.csv' --out reproduced"),
    ]:
        expect(page.locator(where)).to_contain_text(text)
    expect(page.locator("#settings tbody th")).to_have_text(["nu", "latent_dim"])
    expect(page.locator("#simulated")).to_have_count(0)

    for where, row in [
        ("#missed", np.where(wafers.is_defective, scores, np.inf).argmin()),
        ("#false-alarms", np.where(wafers.is_normal, scores, 0).argmax()),
    ]:
        address = page.locator(f"{where} img").first.get_attribute("src")
        image = imread(io.BytesIO(base64.b64decode(address.split(",")[1])))
        assert np.array_equal(image[..., 3] * (1 + (image[..., 0] < 0.5)), wafers[row])


def test_a_study_that_the_control_wins_says_so_and_claims_nothing_more(report):
    page, _ = report([0.9], [0.8, 0.7], simulated=True, fixed={"exposure_weight": 0, "steps": 8})
    expect(page.locator("#answer")).to_contain_text(
        "The search gained nothing: no trial beat the control (the default settings, except where"
    )
    expect(page.locator("#simulated")).to_contain_text("say nothing about real wafers")
    expect(page.locator("#parameters, #failures, #too-small")).to_have_count(0)
    expect(page.locator("#importance")).to_contain_text("Not estimated")
    expect(page.locator("main")).not_to_contain_text("WM-811K")
