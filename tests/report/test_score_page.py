import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from wmocc.data.maps import radius, trimmed
from wmocc.data.wafers import Wafers
from wmocc.report import drawings, palette, score_page
from wmocc.report.layout import Layout
from wmocc.report.scale import rounded, score_axis

PIXELS = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"


@pytest.fixture
def show(visit):
    def show(wafers, scores, **changes):
        arguments = {
            "title": "Week 12",
            "threshold": 0.5,
            "explain": lambda some: [1.0 * (each == 2) for each in some],
            "false_alarms_at": lambda threshold: 0.02 if threshold >= 0.5 else 0.3,
            "rule": "By hand.",
        }
        page = visit(score_page, wafers=wafers, scores=np.array(scores), **arguments | changes)
        page.wait_for_selector(".card")
        return page

    return show


def pixels(page, where):
    return np.reshape(page.locator(f"{where} canvas.painted").first.evaluate(PIXELS), (-1, 4))


def test_wafers_are_ranked_and_drawn_with_their_heat(show, wafers, scores):
    page, order = show(wafers, scores), np.argsort(-scores)
    names = [f"{wafers.lot[row]} · {wafers.wafer[row]}" for row in order]
    expect(page.locator(".card b")).to_have_text(names[:48])
    page.fill("#page", "7")  # on the second sheet of pictures
    page.press("#page", "Enter")
    expect(page.locator(".card b")).to_have_text(names[288:336])
    first = trimmed(wafers[order[288]], wafers[order[288]]).ravel()
    hot = np.array([palette.OVERLAY[0], palette.OVERLAY[1], palette.OVERLAY[-1]])
    assert np.array_equal(pixels(page, ".card"), hot[first])
    page.uncheck("#heat")
    assert np.array_equal(pixels(page, ".card"), np.array(palette.PLAIN)[drawings.coded(first)])
    page.click(".card")
    expect(page.locator("#detail canvas.painted")).to_have_count(3)
    expect(page.locator("#detail")).to_contain_text(f"row {order[288] + 1}")


def test_the_slider_shows_what_its_threshold_would_flag(show, wafers, scores):
    page = show(wafers, scores)
    page.check("#only-flagged")
    for stop in ("240", "170", "60", "0"):
        page.fill("#slider", stop)
        flagged = scores > float(page.inner_text("#option").split()[1])
        expect(page.locator("#flagged")).to_have_text(f"{flagged.sum():,}")
        expect(page.locator("#flagged-lots")).to_have_text(str(len(set(wafers.lot[flagged]))))
        expect(page.locator(".card")).to_have_count(min(int(flagged.sum()), 48))
    expect(page.locator("#alarms")).to_have_text("30.0")
    page.click("#reset")
    expect(page.locator("#flagged")).to_have_text(str(np.sum(scores > 0.5)))


def test_a_lot_is_stacked_and_leads_to_its_wafers(show):
    maps = [[[0, 1, 2, 2]], [[0, 1, 1, 2]], [[1]]]
    page = show(Wafers.from_maps(maps, lot=["A", "A", "B"], wafer=["1", "2", "007"]), [2, 0.5, 0])
    page.click("#show-lots")
    expect(page.locator(".card")).to_contain_text(["1 of 2 flagged", "0 of 1 flagged"])
    assert pixels(page, ".card").tolist() == [palette.SHARE[code] for code in (1, 26, 51)]
    page.click(".card")
    expect(page.locator(".card b")).to_have_text(["A · 1", "A · 2"])
    page.click("#chosen-lot")
    page.fill("#search", "b 007")
    expect(page.locator(".card b")).to_have_text(["B · 007"])


def test_an_incomplete_wafer_is_marked_and_lies_where_it_was_tested(show):
    whole = (radius(20, 20) <= 1).astype(np.uint8)
    part = whole[15:].copy()
    part[1, 9] = 2
    names = {"lot": ["A"] * 3, "wafer": ["1", "2", "1"], "step": ["CP1", "CP1", "CP2"]}
    wafers = Wafers.from_maps([whole, part, 2 * whole], corner=[(0, 0), (15, 0), (0, 0)], **names)
    page = show(wafers, [0.1, 0.4, 0], coverage=np.array([1, 0.2, 1]))
    expect(page.locator(".card").first).to_contain_text("Incomplete: 20.0% of dies tested")
    drawn = pixels(page, ".card").reshape(20, 20, 4)
    assert np.argwhere((drawn == palette.PLAIN[-1]).all(axis=2)).tolist() == [[16, 9]]
    assert (drawn[:15][whole[:15] > 0] == palette.UNTESTED_COLOUR).all()
    page.click("#show-lots")
    expect(page.locator(".card")).to_contain_text(["CP1", "CP2"])
    stack = pixels(page, ".card").reshape(20, 20, 4)
    assert np.argwhere((stack != palette.SHARE[1]).any(axis=2) & (whole > 0)).tolist() == [[16, 9]]


def test_a_known_frame_places_a_lone_partial_wafer_and_grows_to_hold_it():
    whole = Wafers.from_maps([1 * (radius(20, 20) <= 1)], product=["P"], corner=(0, 0))
    part = Wafers.from_maps([[[2, 1], [1, 1]]], product=["P"], corner=(-1, 9))
    view = Layout(part, Layout(whole).frames)[0]
    assert (view.dies.shape, view.y, view.is_round) == ((21, 20), (-1, 1), True)
    assert np.argwhere(view.laid(part[0]) == 2).tolist() == [[0, 9]]


def test_names_stay_text(show):
    name = '</script><img src="x" onerror="throw 1"> & {{ 1 }} 晶'
    wafers = Wafers.from_maps([[[1, 2]]], lot=[name], wafer=[name], label=[name])
    page = show(wafers, [1], title=name, rule=name, warnings=[name])
    page.click(".card")
    expect(page.locator("#detail-name")).to_have_text(f"{name} · {name}")
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator("img")).to_have_count(0)


def test_unnamed_wafers_go_by_row_and_grid_and_scores_may_be_negative(show):
    page = show(Wafers.from_maps([[[1], [1]], [[1, 2]], [[2], [1]]]), [-3, -1, -2], threshold=0.0)
    expect(page.locator(".card b")).to_have_text(["Row 2", "Row 3", "Row 1"])
    expect(page.locator("#flagged")).to_have_text("0")
    expect(page.locator("#limit")).to_have_count(0)
    page.click("#show-lots")
    expect(page.locator(".card b")).to_have_text(["No lot, grid 1 × 2", "No lot, grid 2 × 1"])


def test_a_limit_on_drawing_is_stated_and_no_wafer_is_dropped(show, monkeypatch):
    monkeypatch.setattr("wmocc.report.wafer_page.MAX_WAFER_CELLS", 6)
    page = show(Wafers.from_maps([[[1, 2]]] * 5), [1, 2, 3, 4, 5])
    expect(page.locator("#limit")).to_contain_text("the 3 highest-scoring wafers, and every lot")
    expect(page.locator(".card.flagged")).to_have_count(5)
    expect(page.locator(".card canvas.painted")).to_have_count(3)


NUMBERS = st.floats(-1e6, 1e6, width=32)


@given(st.lists(NUMBERS, min_size=1) | st.lists(NUMBERS.map(abs), min_size=1), NUMBERS)
def test_the_sliders_stops_rise_and_cover_the_threshold(scores, threshold):
    stops = rounded(score_axis(np.array(scores), threshold, 241)[0])
    assert np.all(np.diff(stops) > 0)
    assert stops[0] < threshold < stops[-1]
    assert max(scores) < stops[-1]


def test_failing_dies_are_far_darker_than_passing_ones_at_any_heat():
    light = (np.array(palette.OVERLAY)[1:, :3] / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722] + 0.05
    passing, failing = light.reshape(2, -1)
    assert passing.min() / failing.max() > 3
