"""What the commands write harms no other file, and a stop leaves nothing behind."""

import gzip
import os
import signal
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from tests.support import fab
from wmocc import WmoccError
from wmocc.cli import app
from wmocc.io import write_parquet

COMMAND = [sys.executable, "-c", "from wmocc.cli import main; main()"]
DIES = "lot,wafer,x,y,bin\nロット,1,0,0,1\nロット,1,1,0,1\n"


def wmocc(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_parquet(fab.labelled(fab.lot(fab.PRODUCTS[2], "L1", "plain pattern")), "lot.parquet")
    for name in ("a.csv", "b.csv", "notes.html", "other.parquet", "folder/detector.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(DIES)
    return tmp_path


def contents(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "score builtin --report a.csv b.csv",
        "evaluate builtin --report a.csv lot.parquet",
        "score builtin b.csv --report notes.html",
        "score builtin b.csv --out a.csv",
        "score builtin b.csv --lots scores.csv --out new.csv",
        "evaluate builtin lot.parquet --report page.html",
        "convert a.csv --out other.parquet",
        "fit a.csv --out folder",
        "fit a.csv --out new --set-aside b.csv",
    ],
)
def test_only_an_earlier_output_of_the_same_kind_is_replaced(folder, line):
    for _ in range(2):
        assert wmocc("score builtin a.csv --lots lots.csv --report page.html").exit_code == 0
    before = contents(folder)
    with pytest.raises(WmoccError, match="exists and is not"):
        wmocc(line)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "line", ["fit absent --out /proc/new", "score builtin absent --report /proc/a.html"]
)
def test_a_folder_that_cannot_be_written_is_refused_before_the_work(folder, line):
    with pytest.raises(WmoccError, match=r"/proc/.* cannot be written") as error:
        wmocc(line)
    assert ".partial" not in str(error.value)


def test_standard_output_gets_utf8_whatever_its_own_encoding(folder):
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output(
        [*COMMAND, "score", "builtin", "a.csv", "--out", "-"], env=env
    )
    assert printed.decode().splitlines()[1].startswith('"ロット","1",2,0,')


def test_sigterm_leaves_no_unpacked_file(folder):
    (scratch := folder / "scratch").mkdir()
    rows = "".join(f"L,{w},{x},{y},1\n" for w in range(300) for x in range(60) for y in range(60))
    for number in range(8):
        (folder / f"folder/{number}.csv.gz").write_bytes(
            gzip.compress(f"lot,wafer,x,y,bin\n{rows}".encode(), 1)
        )
    command = [*COMMAND, "convert", "folder", "--out", "new.parquet"]
    process = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)})
    while not list(scratch.glob("*/*")):
        assert process.poll() is None
        time.sleep(0.002)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 143
    assert not [*scratch.iterdir(), *folder.glob(".partial-*"), *folder.glob("new.*")]
