import io
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from wmocc.evaluation import evaluate
from wmocc.report import evaluation_page, plots

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("label", "said"), [("none", "only false alarms"), ("<b>$\\x$ 晶</b>", "only recall")]
)
def test_one_class_and_odd_names_get_a_page(visit, wafers, label, said):
    labels = np.array([label] * 9 + [""], object)
    some = replace(wafers.take(slice(10)), label=labels, lot=np.full(10, "<i>a</i>", object))
    scores = np.append(np.linspace(0, 1, 9), np.nan)
    result = evaluate(some, scores, 0.5)
    shown = {"wafers": some, "scores": scores, "evaluation": result, "baselines": {}}
    page = visit(evaluation_page, title="Week 12", exposure=True, **shown)
    expect(page.locator("#notes")).to_contain_text(said)
    expect(page.locator("#notes")).to_contain_text("1 unlabelled wafer.")
    expect(page.locator("#mistakes figure").first).to_contain_text(label)
    expect(page.locator("#mistakes figure").first).to_contain_text("<i>a</i>")
    assert "nan" not in page.inner_text("main").lower()


def test_figures_save_as_images(wafers, scores):
    figures = plots.figures(wafers, scores, evaluate(wafers, scores, 0.5, 0.464))
    assert set(figures) == {"confusion", "patterns", "threshold"}
    for figure in figures.values():
        figure.savefig(io.BytesIO(), format="png")
