"""The formats of probers, foundries and inspection tools."""

import re
from dataclasses import replace

import numpy as np
import pytest

from tests.support.contents import counts
from tests.support.lots import dies_of, random_lots
from tests.support.map_writers import MAP_WRITERS, drawn, e142, g85, klarf, sample, sinf, tsk
from wmocc.io import read

WAFER = sample()


def failing_of(wafers, row):
    ys, xs = wafers.coordinates(row)
    return {(xs[x], ys[y]): wafers[row][y, x] == 2 for y, x in np.argwhere(wafers[row])}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", MAP_WRITERS)
def test_random_lots_come_back(tmp_path, file, name, seed):
    wafers = [
        replace(each, dies={(x + 4, y + 15): bin for (x, y), bin in each.dies.items()})
        for each in random_lots(seed)[1]
    ]
    if name != "text_map":  # the others name no sublot, and few a step
        wafers = [replace(w, names=(*w.names[:2], "", "".join(w.names[2:]), "")) for w in wafers]
    for number, each in enumerate(wafers):
        file(MAP_WRITERS[name](each), f"{number}.{seed:03}")
    found = read(tmp_path)
    names = zip(found.product, found.lot, found.sublot, found.wafer, found.step, strict=True)
    assert list(names) == [each.names for each in wafers]
    for row, each in enumerate(wafers):
        assert failing_of(found, row) == {place: bin != 1 for place, bin in each.dies.items()}
        assert name == "klarf" or dies_of(found, row) == each.dies


@pytest.mark.parametrize("name", MAP_WRITERS)
def test_a_map_that_is_cut_short_is_refused(file, refusal, name):
    whole = MAP_WRITERS[name](WAFER)
    for share in (0.55, 0.7, 0.85):
        end = int(share * len(whole))
        for part in {whole[:end], whole[: whole.rfind(b"\n", 0, end) + 1 or end]}:
            assert "map: " in refusal(file(part, "map"))


def grid(passing="1", failing="X", blank=".", gap=""):
    return drawn(WAFER, lambda bin: passing if bin == 1 else failing, blank, gap)


def edged(rows, mark):
    return [re.sub(r"\.(?=\w)", mark, row, count=1) for row in rows]


TOTALS = ["Lot No: L1", "Wafer ID: 01", "Total test die: 177", "Pass Die: 156"]
RULER = "    " + "".join(f" {n:02}" for n in range(16))
SEMI = ['WAFER_ID = "01"', 'NULL_BIN = "."', 'BIN = "A" 156 "Pass" ""', 'BIN = "1" 21 "Fail" ""']


@pytest.mark.parametrize(
    "lines",
    [
        grid(),
        grid("P", "F", " "),
        [row.rstrip() for row in grid("P", "F", " ")],
        [*TOTALS, *grid("A", "1")],
        [*grid("0", "7", "*"), "", *TOTALS],
        [*TOTALS, *edged(grid("1", "A"), "M")],
        [*TOTALS, *edged(grid("1", "#"), "~")],
        ["WAFER MAP", "-" * 30, *grid(), "=" * 30, *TOTALS, "Bin 1 | 156 | 88.1%"],
        ["Good: 156   Bad: 21", *edged(grid("G", "B", " "), "?")],
        [*TOTALS, *grid("01", "12", "..", " ")],
        [*TOTALS, *(line for row in grid() for line in (row, ""))],
        [RULER, "   " + "++-" * 16]
        + [f"{n:03}|{row}" for n, row in enumerate(grid(" 01", " 12", "   "))]
        + TOTALS,
        [*TOTALS, "[MAP]", "    0000000001111111", "    1234567890123456", " "]
        + [f"{n:03} {row}" for n, row in enumerate(grid("1", "4", " "), 1)]
        + ["[EOF]"],
        ["WAFER_MAP = {", *SEMI, "MAP = {", *grid("A", "1"), "}", "}"],
        ["<D>", "<BIN_COUNT_PASS>156</BIN_COUNT_PASS>", "<M>", *grid("1", "0"), "</M>", "</D>"],
        ["W/F ID:L1 -01  OP:", "[Y]"]
        + [f"{n:02} {row}" for n, row in enumerate(grid("/", "F", " "), 1)]
        + ["[X]----+----+----+", "  5  10  15", "TOTAL= 177  PASS= 156  FAIL= 21"],
        [*[f"BIN, {n}, 0, 0.00%, {{open}}" for n in range(9)], *TOTALS, *grid()],
        ["LOT\tL1", *["XSTEP\t893\tUNITS\tMIL"] * 4, "GOODS\t156", "BAD\t21", *grid("¡", ":", "~")],
        grid("1", "2", "0", ","),
        grid("1.0", "2.0", "0.0", ";"),
        grid("1.000000e+00", "2.000000e+00", "0.000000e+00", " "),
        grid("128", "255", "0", "\t"),
        ["Lot,L1,,,", "Wafer,01,,,", *grid("1", "17", "", ",")],
        [",".join(["Y\\X", *map(str, range(16))])]
        + [f"{n},{row}" for n, row in enumerate(grid("1", "5", "", ","))],
    ],
    ids=range(24),
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_dialects_of_text_maps(file, lines, end):
    wafers = read(file((end.join(lines) + end).encode("latin1"), "map.dat"))
    found = np.argwhere(wafers[0] == 2) - np.argwhere(wafers[0]).min(axis=0)
    assert counts(wafers) == [[177, 21]]
    assert {(x, y) for y, x in found} == {place for place, bin in WAFER.dies.items() if bin != 1}


@pytest.mark.parametrize(
    ("lines", "words", "options"),
    [
        (grid("A", "B"), "--pass-bins", {"pass_bins": "A"}),
        (edged(grid(), "#"), "--skip-bins", {"skip_bins": "#"}),
        (grid("1", "#"), "--skip-bins", {"skip_bins": "."}),
        (grid("1", "5", "9"), "--skip-bins", {"skip_bins": "9"}),
        (["Pass Die: 150", *grid()], "states 150 passing", {"pass_bins": 1}),
        (["Tested: 180", "Pass: 156", *grid()], "states 24 failing", {"skip_bins": "."}),
    ],
)
def test_what_the_totals_do_not_settle_is_asked(file, refusal, lines, words, options):
    path = file("\n".join(lines), "map.txt")
    assert words in refusal(path)
    assert counts(read(path, **options)) == [[177, 21]]


@pytest.mark.parametrize("above", [4, 2, 0])
def test_several_text_maps_in_a_file(file, above):
    lines = []
    for name in ("01", "02"):
        header = [line.replace("01", name) for line in TOTALS]
        lines += [*header[:above], *grid(), *header[above:]]
    wafers = read(file("\n".join(lines), "lot.txt"))
    assert (list(wafers.wafer), counts(wafers)) == (["01", "02"], [[177, 21]] * 2)


def test_a_header_in_another_encoding(file, refusal):
    path = file("\n".join(["操作员: 李", *TOTALS, *grid()]).encode("gbk"), "map.txt")
    assert counts(read(path)) == [[177, 21]]
    path = file("\n".join(["Lot: 甲", *grid()]).encode("gbk"), "map.txt")
    assert "--encoding" in refusal(path)
    assert list(read(path, encoding="gbk").lot) == ["甲"]


@pytest.mark.parametrize("row", [0, 7])
def test_one_odd_cell_does_not_change_what_the_others_mean(file, refusal, row):
    def with_cell(cell):
        rows = [line.split(",") for line in grid("1", "2", "0", ",")]
        rows[row][-1] = cell
        return file(",,,\n" + "".join(",".join(each) + ",\n" for each in rows[:-1]) + "0," * 16)

    assert counts(read(with_cell("NaN"))) == [[177, 21]]
    assert "--skip-bins" in refusal(with_cell("7"))
    assert f"Line {row + 2} is like a row" in refusal(with_cell("about 0"))


def test_other_text_is_no_map(file, refusal):
    numbers = np.random.default_rng(0).integers(0, 40, (30, 8))
    for text in ("Ask Kim.\n" * 9, "\n".join(",".join(map(str, row)) for row in numbers)):
        assert "grid has" not in refusal(file(text, "notes.txt"))


def test_sinf_with_other_names_and_untested_dies(file):
    text = sinf(WAFER).decode().replace("LOT:", "Lot NO: ").replace("WAFER:", "Wafer ID: ")
    text = text.replace("___ 001", "@@@ 001").replace("REFPX:1", "REFPX:8")
    wafers = read(file(text.replace("FNLOC:180", "Notch Dir: Left"), "map"))
    assert (*wafers.lot, *wafers.wafer, *wafers.notch) == ("L1", "01", "left")
    assert (counts(wafers), wafers.corner.tolist()) == ([[177, 21]], [[0, -7]])
    assert counts(read(file(text.replace("BCEQU:001", "BCEQU:002,005"), "map"))) == [[177, 156]]


def test_lists_of_bins(file, refusal):
    text = g85(WAFER).decode()
    fail = '<Bin BinCode="05" BinCount="21" BinQuality="Fail"/>'
    twice = fail.replace("21", "20") + fail.replace("21", "1")
    unused = fail + '<Bin BinCode="01" BinCount="0" BinQuality="Fail"/>'
    reference = fail.replace("/>", ' BinDescription="Reference Die"/>')
    for new, expected in {twice: [177, 21], unused: [177, 21], reference: [156, 0]}.items():
        assert counts(read(file(text.replace(fail, new), "a.xml"))) == [expected]
    assert "states 22 dies" in refusal(file(text.replace('"21"', '"22"'), "a.xml"))
    entity = text.replace("<Map", '<!DOCTYPE Map [<!ENTITY a "b">]><Map', 1)
    assert "entities" in refusal(file(entity, "a.xml"))


def test_e142_by_coordinates_and_of_other_things(file, refusal):
    wafers = read(file(e142(WAFER, by_place=True), "a.xml"))
    assert (dies_of(wafers, 0), *wafers.y_axis) == (WAFER.dies, "up")
    strip = e142(WAFER).replace(b'Type="Wafer"', b'Type="Strip"')
    assert "no bin map of a wafer" in refusal(file(strip, "a.xml"))


def test_tsk_directions_and_totals(file, refusal):
    wafers = read(file(tsk(WAFER, x_way=1, first=(20, -3)) + b"more", "001.L1"))
    assert dies_of(wafers, 0) == {(20 - x, y - 3): bin for (x, y), bin in WAFER.dies.items()}
    assert (*wafers.x_axis, *wafers.time) == ("left", "2026-09-21T14:14:00")
    data = bytearray(tsk(WAFER))
    data[213] -= 1
    assert "states 155 passing" in refusal(file(data, "001.L1"))
    data[210:216], data[236:] = bytes(6), bytes(len(data) - 236)
    assert "no tested die" in refusal(file(data, "001.L1"))


def test_klarf(file, refusal):
    first, second = klarf(WAFER, images=True), klarf(sample(wafer="02"))
    both = first.removesuffix(b"EndOfFile;\n") + second[second.index(b"WaferID") :]
    wafers = read(file(both, "a.001"))
    assert (list(wafers.wafer), counts(wafers)) == (["01", "02"], [[177, 21]] * 2)
    assert (wafers.time[1], wafers.planes) == ("2026-09-21T14:14:00", {})
    assert "states 43 defects" in refusal(file(second.replace(b" 1 42", b" 1 43"), "a.001"))
    assert "out of range" in refusal(
        file(second.replace(b"\n 5 0", b"\n 5 " + b"9" * 400), "a.001")
    )
    assert "KLARF 1.8" in refusal(file('Record FileRecord "1.8"\n{', "a.001"))
    layout = b"SampleSize 1 150;DiePitch 1e4 1e4;SampleCenterLocation 7.5e4 7.5e4;"
    unplanned = re.sub(rb"SampleTestPlan[^;]*;", layout, second)
    assert counts(read(file(unplanned, "a.001"))) == [[145, 21]]


def test_pass_bins_leave_files_with_no_bins_alone(tmp_path, file):
    file(klarf(WAFER), "a.001")
    file("\n".join([*TOTALS, *grid("P", "F")]), "b.txt")
    file("\n".join(grid("7", "1")), "c.txt")
    assert counts(read(tmp_path, pass_bins=7)) == [[177, 21]] * 3
