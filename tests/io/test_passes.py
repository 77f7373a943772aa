"""Which results replace others, and where dies lie."""

import numpy as np
import pytest

from tests.support.contents import counts
from tests.support.writers import disc
from wmocc.io import read, stream

pytestmark = pytest.mark.usefixtures("either_parser")
FIRST, CLEAN = disc(), dict.fromkeys(disc(), 1)
FAILED = {place: 1 for place, bin in FIRST.items() if bin != 1}


def rows(dies, start="A,1", end=""):
    return [f"{start},{x},{y},{bin}{end}" for (x, y), bin in dies.items()]


def table(*parts, header="lot,wafer,x,y,bin"):
    return "\n".join([header, *(row for part in parts for row in part), ""])


def some(dies, span):
    return dict(list(dies.items())[span])


@pytest.mark.parametrize(
    ("passes", "expected"),
    [
        ([FIRST, FAILED], [[177, 0]]),
        ([FIRST, {(x + step, y): 1 for x, y in FAILED for step in range(-3, 4)}], [[177, 0]]),
        ([some(FIRST, slice(100)), some(FIRST, slice(80, None))], [[177, 21]]),
        ([FIRST, CLEAN], [[177, 21], [177, 0]]),
        ([FIRST, some(CLEAN, slice(60))], [[177, 21], [60, 0]]),
        ([FIRST, some(FAILED, slice(6)), FIRST], [[177, 15], [177, 21]]),
        ([FIRST, CLEAN, FIRST, some(FAILED, slice(6))], [[177, 21], [177, 0], [177, 15]]),
        ([dict.fromkeys(FIRST, 5), CLEAN], [[177, 177], [177, 0]]),
    ],
)
def test_only_a_retest_replaces_a_result(file, tmp_path, passes, expected):
    for number, each in enumerate(passes):
        file(table(rows(each)), f"apart/{number}.csv")
    for path in (tmp_path / "apart", file(table(*map(rows, passes)))):
        wafers = read(path)
        assert counts(wafers) == expected
        assert list(wafers.step) == ["", "pass 2", "pass 3"][: len(expected)]


def test_a_retest_follows_its_test_whatever_the_order_of_files_or_rows(file, tmp_path):
    file(table(rows(FAILED)), "in/again.csv")
    file(table(rows(FIRST)), "in/first.csv")
    assert counts(read(tmp_path / "in")) == [[177, 0]]
    parts = rows(FAILED, end=",2026-01-02 10:00"), rows(FIRST, end=",2026-01-02 09:00")
    wafers = read(file(table(*parts, header="lot,wafer,x,y,bin,time")))
    assert (counts(wafers), *wafers.time) == ([[177, 0]], "2026-01-02T09:00:00")


@pytest.mark.parametrize("by_die", [False, True])
@pytest.mark.parametrize(
    ("name", "expected", "steps"),
    [
        ("test_name", [[177, 21]], [""]),
        ("TEMP", [[177, 21], [177, 0]], ["TEMP 0", "TEMP 1"]),
        ("FAB_LOT", [[177, 21], [177, 0]], ["", ""]),
        ("Tester", [[177, 21], [177, 0]], ["", "pass 2"]),
        ("retest", [[177, 0]], [""]),
        ("Charge", None, None),
    ],
)
def test_repeated_rows_that_differ_in_a_column(file, refusal, by_die, name, expected, steps):
    found = rows(FIRST, "1", ",0") + rows(CLEAN, "1", ",1")
    found.sort(key=lambda row: row.split(",")[1:3] if by_die else 0)
    path = file(table(found, header=f"wafer,x,y,bin,{name}"))
    if expected:
        assert (counts(read(path)), list(read(path).step)) == (expected, steps)
    else:
        assert "differ in 'Charge'" in refusal(path)


@pytest.mark.parametrize(("scale", "shift"), [(1, 7), (1, 40), (900, 0)])
def test_an_export_with_another_origin_is_not_laid_over_the_log(file, tmp_path, scale, shift):
    file(table(rows(FIRST)), "a.csv")
    moved = {(x * scale + shift, y * scale + shift): bin for (x, y), bin in FIRST.items()}
    file(table(rows(moved)), "b.csv")
    assert counts(read(tmp_path)) == [[177, 21]] * 2


def test_bin_one_is_doubted_over_the_whole_input(file, tmp_path, refusal):
    dead = file(table(rows(dict.fromkeys(FIRST, 7), "A,2")), "dead.csv")
    assert "--pass-bins" in refusal(dead)
    assert counts(next(stream(dead, bin_one_passes=True))) == [[177, 177]]
    file(table(rows(FIRST), rows(FIRST, "A,3")), "good.csv")
    assert counts(read(tmp_path))[0] == [177, 177]


@pytest.mark.parametrize(
    ("pitch", "digits"), [(5, 0), (4800, 0), (5123.4, 0), (4.137, 2), (0.333, 2), (4.1, 0)]
)
def test_a_common_step_is_divided_out(file, pitch, digits):
    def scaled(dies):
        place = {n: f"{n * pitch + 0.3 * pitch:.{digits}f}" for n in range(-7, 8)}
        return {(place[x], place[y]): bin for (x, y), bin in dies.items()}

    lattice = {(x, y): 1 for x, y in FIRST if x % 2 == y % 2 == 0}
    few = {(-6, 0): 1, (0, 0): 1, (6, 0): 1}
    parts = (rows(scaled(each), f"A,{n}") for n, each in enumerate([lattice, FIRST, few]))
    wafers = read(file(table(*parts)))
    assert wafers.shapes.tolist() == [[13, 13], [15, 15], [1, 13]]
    np.testing.assert_allclose(wafers.coordinates(1)[1] / pitch, np.arange(-7, 8) + 0.3, atol=0.2)


def test_scattered_dies_keep_their_distance_and_units_do_not_mix(file):
    assert read(file(table(rows({(0, 0): 1, (10, 5): 1, (20, 10): 1})))).shapes.tolist() == [
        [11, 21]
    ]
    microns = {(x * 900, y * 700): bin for (x, y), bin in FIRST.items()}
    wafers = read(file(table(rows(FIRST), rows(microns, "A,2"))))
    assert (wafers.shapes == 15).all() and wafers.pitch.tolist() == [[1, 1], [700, 900]]


@pytest.mark.parametrize("place", [0, 88, 176])
@pytest.mark.parametrize("comment", ['"probe mark', '8" wafer', '"two\nlines"', '"a,"'])
def test_no_quote_swallows_rows(file, place, comment):
    found = rows(FIRST, end=",")
    found[place] += comment
    assert counts(read(file(table(found, header="lot,wafer,x,y,bin,note")))) == [[177, 21]]


def test_two_stray_quotes_swallow_nothing_between_them(file):
    found = rows(FIRST, end=",")
    found[5], found[6], found[99] = (found[n] + '"mark' for n in (5, 6, 99))
    assert counts(read(file(table(found, header="lot,wafer,x,y,bin,note")))) == [[177, 21]]


@pytest.mark.parametrize(
    "above",
    [
        "Lot ID : A\nWafer ID : {}\nStep : CP1\n",
        "Sort report\nLOT=A   WAFER={}   STEP=CP1",
        "Lot,A,,\nWafer:,{},Step:,CP1",
        "Lot,Wafer,Step\nA,{},CP1\n",
        "Result,Step,Wafer,Lot\nPASS,CP1,{},A\nTest Count,900",
        "# lot: A\n# wafer: {}\n# step: CP1",
    ],
)
def test_names_above_each_header(file, above):
    dies = [row.removeprefix("A,1,") for row in rows(FIRST)]
    wafers = read(file("".join(table(dies, header=f"{above.format(n)}\nx,y,bin") for n in "12")))
    assert list(wafers.lot + wafers.wafer + wafers.step) == ["A1CP1", "A2CP1"]
    assert counts(wafers) == [[177, 21]] * 2


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        (["2026/3/4 5:06", "20260305"], ["2026-03-04T05:06:00", "2026-03-05T00:00:00"]),
        (["03/04/2026", "13/04/2026"], ["2026-04-03T00:00:00", "2026-04-13T00:00:00"]),
        (["3/4/2026 1:00 PM", "3/13/2026"], ["2026-03-04T13:00:00", "2026-03-13T00:00:00"]),
        (["04-Mar-2026", "03.04.2026"], ["2026-03-04T00:00:00", "2026-04-03T00:00:00"]),
        (["03/04/2026", "03/05/2026"], ["", ""]),
        (["153", "12:30"], ["", ""]),
    ],
)
def test_dates(file, cells, times):
    found = [f"{n},0,0,1,{cell}" for n, cell in enumerate(cells)]
    assert list(read(file(table(found, header="wafer,x,y,bin,test_time"))).time) == times


def test_columns_that_are_constant_over_a_wafer_are_kept(file):
    found = [f"{row},E{w},{n / 7},{n % 2}" for w in "12" for n, row in enumerate(rows(FIRST, w))]
    wafers = read(file(table(found, header="wafer,x,y,bin,etcher,vth,odd")))
    assert {name: list(each) for name, each in wafers.extra.items()} == {"etcher": ["E1", "E2"]}


def test_a_spreadsheets_serial_date(file):
    path = file(table(["1,0,0,1,46023.5"], header="wafer,x,y,bin,date"))
    assert list(read(path).time) == ["2026-01-01T12:00:00"]


def test_many_rows_a_die_are_not_taken_for_passes(file, refusal):
    found = [f"{row},t{test}" for row in rows(FIRST) for test in range(37)]
    path = file(table(found, header="lot,wafer,x,y,bin,item"))
    assert "--test-column" in refusal(path)
    assert counts(read(path, test_column="item")) == [[177, 21]]
