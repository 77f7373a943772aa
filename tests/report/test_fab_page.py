"""From a flag to a cause, on a simulated fab that `builtin` has scored."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support import firefox
from tests.support.waiting import wait_for
from wmocc import Wafers, read
from wmocc.io import write_parquet


@pytest.fixture
def opened(page, fab_page):
    problems = []
    page.on("pageerror", problems.append)
    page.goto(fab_page)
    yield page
    assert not problems


def marked(page, wafers, folder):
    """The labels that the downloaded table gives to `wafers`."""
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(folder / "labels.csv")
    write_parquet(wafers, folder / "wafers.parquet")
    return read(folder / "wafers.parquet", labels=folder / "labels.csv").label


def test_the_page_opens_with_the_excursion_its_tool_and_its_past(opened):
    first = opened.locator(".excursion").first
    for words in ("on 24 wafers of 3 lots", "D13, D14, D15", "bin 12", "2026-05-06 to 2026-05-16"):
        expect(first).to_contain_text(words)
    expect(opened.locator(".tie")).to_have_text(
        ["etcher E9: 5 of 5 lots with this problem, and 0 of 13 others"] * 2
    )
    expect(opened.locator(".excursion", has_text="Weak probe site 4")).to_contain_text("D08")
    expect(opened.locator("#alarms-of")).to_have_text("no rate is promised")
    first.get_by_text("Seen before").click()
    expect(opened.locator(".detail .many a")).to_have_text(["D02", "D03"])


def test_each_view_has_an_address_and_back_returns(opened, browser):
    opened.dblclick(".excursion h2 a")
    opened.dblclick(".card")
    expect(opened.locator(".detail h2")).to_have_text("D13 · 01")
    expect(opened.locator(".legend").first).to_contain_text("Bin 12")
    expect(opened.locator(".strip a")).to_have_count(8)
    similar = opened.locator(".similar b")
    expect(similar).to_have_count(6)
    assert {name[:3] for name in similar.all_inner_texts()} <= {"D02", "D03"}
    with browser.new_page() as colleague:
        colleague.goto(opened.url)
        expect(colleague.locator(".detail h2")).to_have_text("D13 · 01")
    opened.go_back()
    expect(opened.locator(".detail .many a")).to_have_text(["D13", "D14", "D15"])
    opened.go_back()
    expect(opened.locator(".excursion").first).to_be_visible()


def test_trends_and_filters(opened, fab_wafers):
    name = opened.inner_text(".excursion h2")
    opened.click("#tab-trends")
    expect(opened.locator(".trend circle")).to_have_count(19)
    opened.select_option("#product", "SENSOR")
    own = fab_wafers.take(fab_wafers.product == "SENSOR")
    dies = sum(int((own.bins(row) == "3").sum()) for row in range(len(own)))
    expect(opened.locator(".pareto tr").first).to_contain_text(f"Bin 3{dies}")
    opened.click("#clear")
    opened.click("#tab-lots")
    opened.wait_for_selector(".of-lots")
    opened.select_option("#pattern", name)
    opened.fill("#from", "2026-03-17")
    opened.fill("#to", "2026-05-06")
    assert sorted(opened.locator(".card b").all_inner_texts()) == ["D03", "D13"]


def test_marks_survive_a_reload_and_download_as_labels(opened, fab_wafers, tmp_path):
    opened.click(".excursion h2 a")
    opened.get_by_role("button", name="Normal").click()
    opened.click(".card")
    expect(opened.locator(".detail h2")).to_have_text("D13 · 01")
    opened.keyboard.press("8")
    opened.keyboard.press("ArrowRight")
    expect(opened.locator(".detail h2")).to_have_text("D13 · 02")
    opened.keyboard.press("u")
    opened.reload()
    expect(opened.locator("#download")).to_have_text("Download 23 marks")
    labels = marked(opened, fab_wafers, tmp_path)
    assert labels.tolist() == [""] * 104 + ["Scratch", ""] + ["none"] * 22 + [""] * 20


def test_a_mark_stays_on_one_pass_of_a_wafer(show, tmp_path):
    wafers = Wafers.from_maps(
        [[[1, 2]]] * 2, lot=['a,"b'] * 2, wafer=["1"] * 2, step=["", "pass 2"]
    )
    page = show(wafers, [2, 1])
    page.locator(".card").last.press("y")
    assert marked(page, wafers, tmp_path).tolist() == ["", "Loc"]


def test_a_mark_on_a_wafer_with_no_lot_stays_on_its_own_file(show, tmp_path):
    wafers = Wafers.from_maps([[[1, 2]]] * 2, wafer=["1"] * 2, source=["a.csv", "=b.csv"])
    page = show(wafers, [2, 1])
    page.locator(".card").last.press("n")
    assert marked(page, wafers, tmp_path).tolist() == ["", "none"]


def test_the_table_of_marks_holds_no_formula_and_reads_back(show, tmp_path):
    page = show(wafers := Wafers.from_maps([[[2]]], lot=["=A1"], wafer=["-3"]), [1])
    page.press(".card", "n")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.path().read_text().splitlines()[1] == '"","\'=A1","","-3","","none"'
    assert marked(page, wafers, tmp_path).tolist() == ["none"]


def test_no_view_is_wider_than_a_phone(opened):
    opened.set_viewport_size({"width": 360, "height": 800})
    for target in (".excursion h2 a", ".card", "#tab-trends", "#tab-lots", ".card", "#tab-wafers"):
        opened.click(target)
        opened.wait_for_selector(".pending", state="detached")
        assert opened.evaluate("document.documentElement.scrollWidth <= innerWidth"), target


def test_firefox_draws_navigates_searches_and_keeps_marks(fab_page, tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on PATH")
    with firefox.started(program, tmp_path) as browser:
        browser.send("Navigate", url=fab_page)
        assert "etcher E9" in browser.text(".excursion:has(canvas)")
        assert browser.run("document.querySelector('canvas').width") > 30
        browser.click("#tab-trends")
        assert "18 lots" in browser.text(".trend:has(circle)")
        browser.click("#tab-wafers")
        browser.text(".card")
        browser.type("#q", "d14 3")
        assert browser.text(".found") == "1 wafer"
        browser.type(".card", "n")
        browser.click(".card")
        assert browser.text(".similar .card b").startswith("D")
        browser.send("Refresh")
        assert browser.text(".review .mark") == "Marked normal"
        browser.click("#download")
        file = tmp_path / "labels.csv"
        table = wait_for(lambda: file.exists() and file.read_text(), seconds=firefox.PATIENCE)
        assert table.splitlines()[1:] == ['"DRIVER","D14","","03","","none"']
        browser.send("Back")
        assert browser.text("[data-view=wafers] .found") == "1 wafer"
