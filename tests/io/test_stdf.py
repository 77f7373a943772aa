import bz2
import lzma

import numpy as np
import pytest

from tests.support.contents import grids
from tests.support.writers import Log, disc
from wmocc.io import read

FAILED, NO_VERDICT, SAME_PART, MISSING = 8, 16, 1, -32768


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.stdf"


def test_wafers_on_two_heads_at_once(path):
    log = Log(b"caf\xe9", "P1").start("a", head=1).start("b", head=2)
    log.die(-5, -5, head=1).die(0, 0, 3, head=2).die(-4, -5, 3, head=1).end("a", head=1)
    log.start("draft", head=1).die(1, 0, head=2).die(9, 9, head=1).end(head=2).end("c", head=1)
    wafers = read(log.save(path))
    assert list(wafers.wafer) == ["a", "b", "c"]
    assert set(zip(wafers.lot, wafers.product, strict=True)) == {("café", "P1")}
    assert grids(wafers) == [[[1, 2]], [[2, 1]], [[1]]]


def test_flags_then_bin_summaries_then_bin_one(path, notes):
    log = Log().start("w").die(0, 0, 2, flags=0).die(1, 0, 1, flags=FAILED)
    log.die(2, 0, 3, NO_VERDICT | FAILED).die(3, 0, 4, NO_VERDICT).die(4, 0, 1, NO_VERDICT | FAILED)
    log.end().summary(3, b"P").summary(4, b" ").save(path)
    assert grids(read(path)) == [[[1, 2, 1, 2, 1]]]
    assert "Where PART_FLG gives no pass or fail, bin 1 passes" in notes.text
    assert grids(read(path, pass_bins="1,4")) == [[[2, 1, 2, 1, 1]]]


def test_soft_bins(path, refusal):
    Log().start("w").die(0, 0, soft=10).die(1, 0, soft=11).end().save(path)
    assert grids(read(path, bin_column="SOFT_BIN", pass_bins=11)) == [[[2, 1]]]
    Log().start("w").die(0, 0).end().save(path)
    assert grids(read(path, bin_column="SOFT_BIN")) == [[[1]]]
    assert "Record 4 has nothing in SOFT_BIN" in refusal(path, bin_column="SOFT_BIN", pass_bins=1)


def test_retests_by_place_by_part_and_by_wafer(path):
    log = Log().start("w").die(0, 0, 5).die(1, 0, 5, part="2").die(2, 0, 5).die(3, 0, 5).die(0, 0)
    log.die(MISSING, MISSING, flags=SAME_PART, part="2").end().start("w").die(2, 0).end()
    assert grids(read(log.save(path))) == [[[1, 1, 1, 2]]]


def test_a_retest_in_another_file_goes_by_time_not_name(tmp_path, notes):
    Log().start("w", time=200).die(1, 0).die(-1, 0).end().save(tmp_path / "a.stdf")
    log = Log().start("w", time=100).die(0, 0, 5).die(1, 0, 5).end()
    log.start("v").die(0, 0).end().save(tmp_path / "b.stdf")
    Log("L2").start("w").die(0, 0, 5).end().save(tmp_path / "c.stdf")
    wafers = read(tmp_path)
    assert [*wafers.lot + wafers.wafer] == ["L1w", "L1v", "L2w"]
    assert grids(wafers) == [[[1, 2, 1]], [[1]], [[2]]]
    assert "several files: L1 w" in notes.text


def test_what_is_left_out_is_noted(path, notes):
    log = Log().start("w").die(0, 0).die(MISSING, 0).add(5, 20, "BBBHH", 1, 0, 8, 1, 5).end()
    assert grids(read(log.start("aborted").end().save(path))) == [[[1]]]
    assert "2 parts that have no coordinates" in notes.text
    assert "no dies: aborted" in notes.text


def test_a_log_with_no_wafer_record_is_one_wafer(path):
    assert list(read(Log().die(0, 0).save(path)).wafer) == ["log"]


@pytest.mark.parametrize(
    ("name", "pack"),
    [("A.STD.BZ2", bz2.compress), ("a.stdf.xz", lzma.compress), ("a.stdf_2024", bytes)],
)
def test_names_and_compression(path, file, name, pack):
    data = Log().start("w").die(0, 0).end().save(path).read_bytes()
    assert len(read(file(pack(data), f"logs/{name}").parent)) == 1


def test_refusals(path, file, refusal):
    assert "no closing MRR" in refusal(file(Log().start("w").die(0, 0).end().data, "a.stdf"))
    assert "cut short or broken" in refusal(file("text", "a.stdf"))
    assert "final test" in refusal(Log().die(MISSING, MISSING).save(path))
    assert "no part results" in refusal(Log().start("w").end().save(path))
    assert "Record 6" in refusal(Log().start("w").die(0, 0).end().die(1, 1).save(path))
    far = Log().start("w").die(0, 0).die(1, 0).die(30000, 0).end().save(path)
    assert "die at X 30000, Y 0" in refusal(far)


def test_a_retest_by_part_stays_in_its_own_lot(path):
    log = Log("A").start("w").die(0, 0, part="1").die(1, 0, 5, part="2").end().close()
    log.lot("B").start("w").die(5, 5, flags=SAME_PART, part="2").end()
    assert grids(read(log.save(path))) == [[[1, 2]], [[1]]]


def test_what_a_log_says_of_its_wafer(path):
    log = Log("L", "P", sublot="S", step="CP1", tester="T7").sites(1, card="C3").layout("L", "U")
    wafers = read(log.start("w", time=86_400).die(3, -2, site=1).die(4, -2, 7, site=2).save(path))
    names = ("product", "lot", "sublot", "step", "time", "x_axis", "y_axis", "notch", "source")
    expected = ["P", "L", "S", "CP1", "1970-01-02T00:00:00", "left", "up", "down", str(path)]
    assert [getattr(wafers, name)[0] for name in names] == expected
    assert {name: each[0] for name, each in wafers.extra.items()} == {
        "NODE_NAM": "T7",
        "CARD_ID": "C3",
    }
    assert (wafers.bins(0).tolist(), wafers.sites(0).tolist()) == ([["1", "7"]], [["1", "2"]])
    assert wafers.corner.tolist() == [[-2, 3]]


def test_two_wafers_in_two_site_groups(path):
    log = Log().sites(1, 1).sites(2, 2).start("a", group=1).start("b", group=2)
    log.die(0, 0, site=1).die(0, 0, 5, site=2).end(group=1, count=1).end(group=2, count=1)
    assert grids(read(log.save(path))) == [[[1]], [[2]]]


def test_a_test_with_no_verdict_replaces_nothing(path):
    log = Log().start("w").die(0, 0).die(1, 0).die(0, 0, 0, NO_VERDICT | 4).die(1, 0, 0, NO_VERDICT)
    assert grids(read(log.die(2, 0, 0, NO_VERDICT | 4).end().save(path))) == [[[1, 1]]]


def test_the_flag_decides_for_soft_bins_too(path):
    Log().start("w").die(0, 0, soft=100).die(1, 0, 5, soft=1).end().save(path)
    wafers = read(path, bin_column="SOFT_BIN")
    assert (grids(wafers), wafers.bins(0).tolist()) == ([[[1, 2]]], [["100", "1"]])


def test_a_log_is_checked_against_its_counts(path, refusal):
    assert "wafer w has 1 of 2 parts" in refusal(Log().start("w").die(0, 0).end(count=2).save(path))
    summed = Log().start("w").die(0, 0).end().add(1, 30, "BBI", 255, 255, 3)
    assert "1 of 3 parts" in refusal(summed.save(path))
    log = Log().start("w").die(0, 0)
    log.data += bytes(40)
    assert "zeros overwrite" in refusal(log.die(1, 0).end().save(path))
    running = Log().start("a").die(0, 0).end(count=1).start("b").die(0, 0).end(count=2)
    path.write_bytes(running.close().data + bytes(40))
    assert len(read(path)) == 2


def test_a_full_pass_replaces_results_only_if_it_says_so(tmp_path):
    Log().start("w", time=1).dies(disc()).end().save(tmp_path / "a.stdf")
    for code, expected in {"N": [21, 0], "Y": [0], "1": [0]}.items():
        log = Log(retest=code).start("w", time=2).dies(dict.fromkeys(disc(), 1))
        log.end().save(tmp_path / "b.stdf")
        assert read(tmp_path).counts()[1].tolist() == expected


@pytest.mark.parametrize("shift", [0, 8])
def test_a_retest_whose_axis_runs_the_other_way(tmp_path, shift):
    first = {(x + shift, y): bin for (x, y), bin in disc().items()}
    again = {(2 * shift - x, y): 1 for (x, y), bin in first.items() if bin != 1}
    Log().layout("R").start("w", time=1).dies(first).end().save(tmp_path / "a.stdf")
    Log().layout("L").start("w", time=2).dies(again).end().save(tmp_path / "b.stdf")
    assert np.ravel(read(tmp_path).counts()).tolist() == [177, 0]
