from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.support import made_up
from wmocc.data.maps import radius, trimmed
from wmocc.data.wafers import Wafers
from wmocc.report import palette
from wmocc.report.layout import Layout
from wmocc.report.scale import rounded, score_axis

PIXELS = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"
DISC = (radius(20, 20) <= 1).astype(np.uint8)


def pixels(page, where):
    canvas = page.locator(where).first.locator("canvas").first
    return np.reshape(canvas.evaluate(PIXELS), (-1, canvas.evaluate("c => c.width"), 4))


def places(drawn, colour):
    return np.argwhere((drawn == colour).all(axis=2)).tolist()


def test_wafers_are_ranked_and_drawn_with_their_heat(show, wafers, scores):
    some = replace(wafers.take(slice(400)), lot=np.full(400, "A", object))
    page, order = show(some, scores[:400], threshold=0.01), np.argsort(-scores[:400])
    names = [f"A · {wafers.wafer[row]}" for row in order]
    expect(page.locator(".card b")).to_have_text(names[:48])
    page.locator(".pager input").first.fill("7")  # on a later sheet of pictures
    page.keyboard.press("Enter")
    expect(page.locator(".card b")).to_have_text(names[288:336])
    first = trimmed(wafers[order[288]], wafers[order[288]])
    assert places(pixels(page, ".card"), palette.OVERLAY[-1]) == np.argwhere(first == 2).tolist()


def test_the_slider_shows_what_its_threshold_would_flag_even_after_a_reload(show, wafers, scores):
    page, scores = show(wafers.take(slice(300)), scores[:300]), scores[:300]
    expect(page.locator("#alarms")).to_have_text("2.0")
    page.check("#flagged")
    for stop in ("240", "170", "0", "60"):
        page.fill("#slider", stop)
        flagged = int(np.sum(scores > float(page.inner_text("#option").split()[1])))
        expect(page.locator("#flagged-wafers")).to_have_text(f"{flagged:,}")
        expect(page.locator(".card")).to_have_count(min(flagged, 48))
    page.reload()
    expect(page.locator("#alarms")).to_have_text("30.0")
    expect(page.locator("#flagged-wafers")).to_have_text(f"{flagged:,}")
    page.click("#reset")
    expect(page.locator("#flagged-wafers")).to_have_text(str(np.sum(scores > 0.5)))


def test_a_stack_has_a_scale_of_its_own(show):
    maps = np.ones((25, 1, 4), int)
    maps[:2, 0, 3] = maps[0, 0, 2] = 2
    page = show(Wafers.from_maps(maps, lot=["A"] * 25), np.arange(25) / 47, tab="lots")
    expect(page.locator(".card")).to_contain_text(["1 of 25 flagged"])
    expect(page.locator(".card .scale")).to_have_text("08% fail")
    assert pixels(page, ".card")[0].tolist() == [palette.SHARE[n] for n in (0, 0, 25, 50)]
    page.click(".card")
    expect(page.locator(".detail .card")).to_have_count(25)


def test_an_incomplete_wafer_is_marked_and_lies_where_it_was_tested(show):
    part = DISC[15:].copy()
    part[1, 9] = 2
    names = {"lot": ["A"] * 3, "wafer": ["1", "2", "1"], "step": ["CP1", "CP1", "CP2"]}
    wafers = Wafers.from_maps([DISC, part, 2 * DISC], corner=[(0, 0), (15, 0), (0, 0)], **names)
    page = show(wafers, [0.1, 0.4, 0], verdicts={"coverage": [1, 0.2, 1]})
    expect(page.locator(".card").first).to_contain_text("Incomplete: 20.0% of dies tested")
    drawn = pixels(page, ".card")
    assert places(drawn, palette.PLAIN[-1]) == [[16, 9]]
    assert places(drawn, palette.UNTESTED_COLOUR) == np.argwhere(DISC[:15]).tolist()
    page.click("#tab-lots")
    expect(page.locator(".of-lots .card")).to_contain_text(["CP1", "CP2"])
    stack = pixels(page, ".card")
    assert np.argwhere((stack != palette.SHARE[0]).any(axis=2) & (DISC > 0)).tolist() == [[16, 9]]


def test_a_wafer_is_drawn_as_its_axes_point_with_its_coordinates_and_notch(show):
    cells = DISC.copy()
    cells[2, 12] = 2
    known = {"corner": (-10, 100), "y_axis": ["up"], "x_axis": ["right"], "notch": ["left"]}
    page = show(Wafers.from_maps([cells], **known), [1])
    assert places(pixels(page, ".card"), palette.OVERLAY[-1]) == [[17, 12]]
    page.click(".card")
    figure = page.locator(".large").first
    expect(figure.locator(".tick.y")).to_have_text(["9", "4", "-1", "-5", "-10"])
    expect(figure.locator(".notch.left")).to_be_visible()
    side = figure.locator("canvas").bounding_box()["width"] / 20
    figure.locator("canvas").hover(position={"x": 12.5 * side, "y": 17.5 * side})
    expect(figure.locator(".readout")).to_have_text("X 112, Y -8: fails")


def test_search_finds_one_wafer_and_accents_products_and_labels(show):
    names = {"lot": ["A12545"] * 25 + ["Cafe\u0301"], "wafer": [f"{n:02}" for n in range(1, 27)]}
    known = {"product": ["P"] * 25 + ["Gizmo"], "label": ["none"] * 25 + ["Haze"]}
    page = show(Wafers.from_maps([[[1]]] * 26, **names, **known), np.zeros(26))
    page.fill("#q", "A12545 5")
    expect(page.locator(".card b")).to_have_text(["A12545 · 05"])
    page.click("#tab-lots")
    for words in ("caf\u00e9", "gizmo", "haze", "26"):
        page.fill("#q", words)
        expect(page.locator(".of-lots .card")).to_contain_text(["Gizmo"])
        expect(page.locator(".card")).to_have_count(1)


def test_names_stay_text_and_whole(show):
    name = '</script><img src="x" onerror="throw 1">  & {{ 1 }} 晶' + "long" * 20
    columns = {each: [name] for each in ("lot", "wafer", "label", "product")}
    wafers = Wafers.from_maps([[[1, 2]]], extra={name: [name]}, **columns)
    said = {"title": name, "rule": name, "warnings": [name], "unread": [name]}
    page = show(wafers, [1], tab="excursions", verdicts={"pattern": [name]}, **said)
    assert page.inner_text(".excursion h2") == name
    page.click("#tab-wafers")
    page.click(".card")
    assert page.inner_text(".detail h2") == f"{name} · {name}"
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_unnamed_wafers_go_by_row_and_grid_and_scores_may_be_negative(show):
    page = show(Wafers.from_maps([[[1], [1]], [[1, 2]], [[2], [1]]]), [-3, -1, -2], threshold=0.0)
    expect(page.locator(".card b")).to_have_text(["Row 2", "Row 3", "Row 1"])
    expect(page.locator("#flagged-wafers")).to_have_text("0")
    expect(page.locator("#limit")).to_be_hidden()
    page.click("#tab-lots")
    expect(page.locator(".card b")).to_have_text(["No lot, 2 x 1 grid", "No lot, 1 x 2 grid"])


def test_a_limit_on_drawing_spares_the_worst_lot_and_is_stated_truly(show, monkeypatch):
    monkeypatch.setattr("wmocc.report.wafer_page.WHOLE_LOTS", 1)
    wafers = Wafers.from_maps([[[1, 2]]] * 6, lot=list("AAABBB"), wafer=list("123123"))
    scores = [9, 0.4, 0.3, 2, 1, 0.1]
    sheet = made_up.digest(wafers, scores).sheet
    room = len(sheet(1, 0) + sheet(1, 1) + sheet(0, 0))
    monkeypatch.setattr("wmocc.report.wafer_page.MAX_PICTURE_BYTES", room)
    page = show(wafers, scores)
    expect(page.locator("#undrawn")).to_have_text("2 wafers, 0 of them flagged")
    expect(page.locator(".card:has(.absent) b")).to_have_text(["A · 2", "A · 3"])
    page.fill("#slider", "0")
    expect(page.locator("#undrawn")).to_have_text("2 wafers, 2 of them flagged")


def test_a_known_frame_places_a_lone_partial_wafer_and_grows_to_hold_it():
    whole = Wafers.from_maps([1 * (radius(20, 20) <= 1)], product=["P"], corner=(0, 0))
    part = Wafers.from_maps([[[2, 1], [1, 1]]], product=["P"], corner=(-1, 9))
    view = Layout(part, Layout(whole).frames)[0]
    assert (view.dies.shape, view.y, view.is_round) == ((21, 20), (-1, 1), True)
    assert np.argwhere(view.laid(part[0]) == 2).tolist() == [[0, 9]]


NUMBERS = st.floats(-1e6, 1e6, width=32)


@given(st.lists(NUMBERS, min_size=1) | st.lists(NUMBERS.map(abs), min_size=1), NUMBERS)
def test_the_sliders_stops_rise_and_cover_the_threshold(scores, threshold):
    stops = rounded(score_axis(np.array(scores), threshold, 241)[0])
    assert np.all(np.diff(stops) > 0)
    assert stops[0] < threshold < stops[-1]
    assert max(scores) < stops[-1]


def test_failing_dies_are_far_darker_than_passing_ones_at_any_heat():
    light = (np.array(palette.OVERLAY)[1:, :3] / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722] + 0.05
    passing, failing = light[:1], light[1:]
    assert passing.min() / failing.max() > 3
