"""`wmocc watch`, from a folder to its outputs."""

import csv
import os
import shutil
import signal
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from wmocc import WmoccError
from wmocc.cli import app
from wmocc.data.maps import radius
from wmocc.watch import State

HEADER = "product,lot,wafer,x,y,bin\n"
DIES = np.argwhere(radius(24, 24) <= 1)
MIDDLE = np.hypot(*(DIES - 11.5).T) < 4.5


def rows(lot, wafer, bad=False, dies=slice(None)):
    bins = np.where(MIDDLE & bad, 5, 1)
    return "".join(f"P,{lot},{wafer},{x},{y},{b}\n" for y, x, b in np.c_[DIES, bins][dies])


def put(name, *parts):
    Path("in", name).write_text(HEADER + "".join(parts))


def watch(*options, out="out"):
    line = ["watch", "builtin", "in", "--out", out, "--once", "--settle", "0", *options]
    return CliRunner().invoke(app, line, catch_exceptions=False)


def table(*columns, path="out/scores.csv"):
    with open(path, newline="") as file:
        return sorted(" ".join(row[name] for name in columns) for row in csv.DictReader(file))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def test_new_files_are_scored_once_and_only_new_flags_give_3(page):
    assert watch().exit_code == 0
    page.goto(Path("out/report.html").resolve().as_uri())
    expect(page.locator("#view")).to_have_text("No wafers yet.")
    put("a.csv", rows("A", 1), rows("A", 2))
    assert watch().exit_code == 0
    put("b.csv", rows("B", 1, bad=True), rows("B", 2, dies=slice(224)))
    Path("in/a.csv").unlink()
    Path("in/c.stdf").write_bytes(b"\x02\x00")
    result = watch("--threshold", "2.5")
    assert result.exit_code == 3
    assert all(each in result.stderr for each in ("Scored 2 wafers", "New: P B: Center", "c.stdf"))
    shutil.copy("in/b.csv", "in/b again.csv")
    result = watch()
    assert (result.exit_code, "Scored" in result.stderr) == (0, False)
    assert table("lot", "defective", "coverage") == ["A 0 1.0", "A 0 1.0", "B 0 0.5", "B 1 1.0"]
    assert [each == "2.5" for each in table("threshold")].count(True) == 2
    assert table("lot", "wafers", "flagged", path="out/lots.csv") == ["A 2 0", "B 2 1"]
    page.reload()
    expect(page.locator(".excursion:has(canvas)")).to_contain_text("Center")
    expect(page.locator("#unread")).to_contain_text("c.stdf")


def test_a_retest_updates_its_wafer_as_score_would():
    put("1.csv", rows("A", 1, bad=True), rows("A", 2, bad=True), rows("B", 1))
    assert watch().exit_code == 3
    Path("in/1.csv").rename("1.csv")
    put("2.csv", rows("A", 1, dies=MIDDLE), rows("A", 2, bad=True, dies=MIDDLE))
    assert watch().exit_code == 0
    assert table("lot", "wafer", "defective") == ["A 1 0", "A 2 1", "B 1 0"]
    CliRunner().invoke(app, ["score", "builtin", "1.csv", "in"], catch_exceptions=False)
    columns = "lot", "wafer", "dies", "failing", "pattern", "dies_lost", "detector"
    assert table(*columns) == table(*columns, path="scores.csv")


def test_a_file_that_grows_replaces_itself_and_a_reused_name_adds():
    put("a.csv", rows("A", 1, dies=slice(100)))
    watch()
    put("a.csv", rows("A", 1), rows("A", 2))
    watch()
    put("a.csv", rows("B", 1))
    watch()
    assert table("lot", "wafer", "dies") == [f"{n} {len(DIES)}" for n in ("A 1", "A 2", "B 1")]
    assert len(list(Path("out/.wmocc-watch/copies").iterdir())) == 2


def test_a_broken_file_spares_the_others_and_is_tried_again_when_it_changes():
    put("a.csv", rows("A", 1))
    put("b.csv", rows("B", 1), "P,B,1,9000,3,1\n")
    assert "Not read: b.csv" in watch().stderr
    assert table("lot") == ["A"]
    put("b.csv", rows("B", 1))
    assert "Not read" not in watch().stderr
    assert table("lot") == ["A", "B"]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="open files are not listed here")
def test_a_file_that_is_open_for_writing_waits():
    put("b.csv.part", rows("B", 1))
    with open("in/a.csv", "w") as file:
        print(HEADER + rows("A", 1), end="", file=file, flush=True)
        assert "Still being written: a.csv." in watch().stderr
        assert table("lot") == []
    watch()
    assert table("lot") == ["A"]


def test_it_keeps_running_and_waits_for_a_file_to_settle(monkeypatch):
    seen, clock = [], [0.0]  # files seem to come from the future, as from a server's fast clock

    def sleep(seconds):
        seen.append(table("lot", "wafer"))
        if len(seen) < 3:
            put("a.csv", *(rows("A", n) for n in range(len(seen))))
        if len(seen) == 6:
            raise KeyboardInterrupt
        clock[0] += seconds

    monkeypatch.setattr("wmocc.cli.watch.time", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr("wmocc.watch.arrivals.time", SimpleNamespace(time=lambda: clock[0]))
    CliRunner().invoke(app, ["watch", "builtin", "in", "--out", "out"], catch_exceptions=False)
    assert seen == [[]] * 4 + [["A 0", "A 1"]] * 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_write_loses_and_doubles_nothing():
    put("a.csv", rows("A", 1, bad=True))
    watch(out="start")
    put("b.csv", rows("A", 1, dies=MIDDLE), rows("B", 1, bad=True))
    shutil.copytree("start", "whole")
    watch(out="whole")
    for fatal in count():
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("start", "out")
        if not (child := os.fork()):
            calls = count()

            def dying(function, calls=calls, fatal=fatal):
                def call(*arguments):
                    if next(calls) == fatal:
                        os.kill(os.getpid(), signal.SIGKILL)
                    return function(*arguments)

                return call

            try:
                signal.alarm(60)
                os.fsync = dying(os.fsync)
                for name in ("add_copy", "add_lot", "__setitem__", "tidy"):
                    setattr(State, name, dying(getattr(State, name)))
                watch()
            finally:
                os._exit(0)
        if not (status := os.waitpid(child, 0)[1]):
            break
        assert status == signal.SIGKILL
        assert watch().exit_code == 3
        assert sorted(os.listdir("out")) == sorted(os.listdir("whole"))
        for name in ("scores.csv", "lots.csv", "report.html"):
            assert Path("out", name).read_bytes() == Path("whole", name).read_bytes()
    assert fatal > 10


def test_other_files_and_a_second_watcher_are_refused():
    Path("out").mkdir()
    Path("out/lots.csv").write_text("my own lots")
    with pytest.raises(WmoccError, match="exists and is not a table of lots"):
        watch()
    assert os.listdir("out") == ["lots.csv"]
    with State.open(Path("other")), pytest.raises(WmoccError, match="Another `wmocc watch`"):
        watch(out="other")


def test_the_outputs_may_lie_in_the_folder():
    put("a.csv", rows("A", 1))
    watch(out="in")
    assert "Not read" not in watch(out="in").stderr
    assert table("lot", path="in/scores.csv") == ["A"]


def test_a_state_of_format_1_still_opens_and_takes_a_retest():
    shutil.copytree(Path(__file__).parent / "stored/version-1", "out/.wmocc-watch")
    assert watch().exit_code == 0
    assert table("lot", "wafer", "defective") == ["A 1 1", "B 1 0"]
    put("retest.csv", rows("A", 1, dies=MIDDLE))
    watch()
    assert table("lot", "wafer", "failing") == ["A 1 0", "B 1 0"]


def test_the_version_is_printed():
    assert CliRunner().invoke(app, ["--version"]).stdout.startswith("wmocc 0.")
