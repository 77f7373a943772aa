import base64
import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from study.output.charts import Point
from study.output.page import Row, study_page
from wmocc.evaluation import baselines, evaluate

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def study(wafers, scores):
    results = [evaluate(wafers, scores, threshold, 0.464) for threshold in (0.5, 0.9)]
    return {
        "title": "prior",
        "finalists": [
            Row(f"Trial {n}", {"nu": n / 10, "width": 8}, {"f1": 0.9}, result)
            for n, result in enumerate(results)
        ],
        "baselines": baselines(wafers, wafers, 0.464),
        "test": wafers,
        "scores": scores,
        "trials": [
            Point(n, {"nu": n / 10, "rate": 0.3**n, "families": ("arc",) * (n % 2)}, state, n / 10)
            for n, state in enumerate(["complete"] * 5 + ["pruned"] * 3)
        ]
        + [Point(8, {}, "failed", None)],
        "importance": {"nu": 0.25, "rate": 0.75},
        "within_noise": True,
        "simulated": True,
        "notes": ["Split by wafer."],
    }


def test_the_study_page_has_every_part(visit, study, wafers, scores):
    page, winner = visit(study_page, **study), study["finalists"][0].test
    rows = page.locator("#comparison tbody th")
    expect(rows).to_have_text(["Trial 0", "Trial 1", "Flag everything", "Fail rate"])
    for where, text in [
        ("tr.winner", "{:.3f} to {:.3f}".format(*winner.intervals["f1"])),
        ("tr.winner", f"{winner.same_grid_auroc:.3f}"),
        ("#simulated", "say nothing about real wafers"),
        ("#noise", "no more than noise"),
        ("#notes", "Split by wafer."),
        ("main", "chosen knowing WM-811K's classes"),
        ("#confusion svg", f"{winner.confusion['passed']:,}"),
        ("#patterns svg", next(iter(winner.patterns))),
        ("#threshold svg", "Threshold 0.5"),
        ("#trials", "5 complete, 3 stopped early, 1 failed"),
        ("#parameters svg", "families"),
    ]:
        expect(page.locator(where)).to_contain_text(text)
    expect(page.locator("#importance th")).to_have_text(["rate", "nu"])
    expect(page.locator("#settings tbody th")).to_have_text(["nu"])

    for where, row in [
        ("#missed", np.where(wafers.is_defective, scores, np.inf).argmin()),
        ("#false-alarms", np.where(wafers.is_normal, scores, 0).argmax()),
    ]:
        address = page.locator(f"{where} img").first.get_attribute("src")
        image = imread(io.BytesIO(base64.b64decode(address.split(",")[1])))
        assert np.array_equal(image[..., 3] * (1 + (image[..., 0] < 0.5)), wafers[row])


def test_a_study_of_one_trial_claims_nothing_more(visit, study):
    changes = {
        "finalists": [replace(study["finalists"][0], exposure=False)],
        "trials": study["trials"][:1],
        "importance": {},
        "within_noise": False,
        "simulated": False,
    }
    page = visit(study_page, **study | changes)
    expect(page.locator("#noise, #simulated, #parameters")).to_have_count(0)
    expect(page.locator("#importance")).to_contain_text("Not estimated")
    expect(page.locator("main")).not_to_contain_text("WM-811K")
