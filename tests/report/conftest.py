from dataclasses import replace

import numpy as np
import pytest

from tests.support import fab, made_up
from wmocc import Detector, Wafers
from wmocc.report import Digest, score_page
from wmocc.report.layout import Layout

WORDS = {"title": "Week 12", "rule": "By hand."}


@pytest.fixture
def visit(page, tmp_path):
    """Write a page and open it. It must raise no error and ask for no other file."""
    path, problems = tmp_path / "page.html", []
    page.on("pageerror", problems.append)
    page.on(
        "request",
        lambda r: r.url.startswith(("data:", "blob:", path.as_uri())) or problems.append(r),
    )

    def visit(write, **arguments):
        write(path, **arguments)
        page.goto(path.as_uri())
        return page

    yield visit
    assert not problems


@pytest.fixture(scope="session")
def scores(wafers):
    """Made-up scores that are mostly right about `wafers` at a threshold of 0.5."""
    return np.exp(np.random.default_rng(0).normal(-2.5, 1, len(wafers)) + 3.5 * wafers.is_defective)


@pytest.fixture
def show(visit):
    """Open the page of some wafers with made-up verdicts, at a tab."""

    def show(wafers, scores, tab="wafers", threshold=0.5, verdicts=None, **changes):
        digest = made_up.digest(wafers, scores, threshold, **verdicts or {})
        arguments = WORDS | {
            "threshold": threshold,
            "false_alarms_at": lambda threshold: 0.02 if threshold >= 0.5 else 0.3,
        }
        page = visit(score_page, records=digest.records, sheet=digest.sheet, **arguments | changes)
        page.click(f"#tab-{tab}[href]")
        page.wait_for_selector(f"[data-view={tab}]")
        return page

    return show


@pytest.fixture(scope="session")
def fab_wafers():
    """Two lots with an excursion, and seven weeks later three; a weak site; and sound lots."""
    plan = {2: "excursion", 3: "excursion", 8: "weak site"} | dict.fromkeys(
        (13, 14, 15), "excursion"
    )
    lots = [
        fab.lot(fab.PRODUCTS[1], f"D{n:02}", plan.get(n, ""), day=5 * n, count=8) for n in range(18)
    ]
    wafers = Wafers.concatenate([*lots, fab.lot(fab.PRODUCTS[0], "S00", count=4)])
    return replace(wafers, extra={name: wafers.extra[name] for name in ("etcher", "tester")})


@pytest.fixture(scope="session")
def fab_page(fab_wafers, tmp_path_factory):
    """The address of the page that `builtin` gives for them."""
    wafers, detector = fab_wafers, Detector.load("builtin")
    verdicts, path = detector.verdicts(wafers), tmp_path_factory.mktemp("fab") / "page.html"
    digest = Digest(
        wafers, verdicts, detector.lots(wafers, verdicts), detector.looks, Layout(wafers)
    )
    judged = {"threshold": detector.threshold_, "false_alarms_at": detector.false_alarms_at}
    score_page(path, records=digest.records, sheet=digest.sheet, **judged, **WORDS)
    return path.as_uri()
