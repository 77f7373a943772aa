import gzip
import os
import zipfile

import numpy as np

from tests.support.writers import Log
from wmocc.io import archives, pieces, read, write_parquet

DIES = "wafer,x,y,bin\n1,0,0,1\n"


def test_a_folder_with_stray_files(tmp_path, file, notes):
    for name in ("w10.csv", "w2.CSV", "sub/w1.csv"):
        file("x,y,bin\n0,0,1\n", name)
    file("lot,wafer,score\nA,1,0.5\n", "scores.csv")
    file("Ask Kim.\nEach row has an x and a y", "notes.txt")
    file("row,wafer,yield\n1,1,0.9\n", "summary.csv")
    file("\0", "._w2.csv")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    assert list(read([tmp_path, tmp_path / "w10.csv"]).wafer) == ["w1", "w2", "w10"]
    assert "scores.csv" in notes.text and "notes.txt" in notes.text
    assert notes.text.count("named after the file") == 2  # the first, and a count


def test_a_broken_file_in_a_folder_is_not_skipped(tmp_path, file, refusal):
    file(DIES, "a.csv")
    file("wafer,x,y,klasse\n1,0,0,1\n", "b.csv")
    assert "b.csv: It has no bin column" in refusal(tmp_path)


def test_mixed_formats_keep_their_order(tmp_path, file):
    np.savez(tmp_path / "b.npz", b=[[2]], c=[[2]])
    paths = [file(DIES, "z.txt"), tmp_path / "b.npz", file(DIES, "a.csv")]
    assert list(read(paths).wafer) == ["1", "b", "c", "1"]  # with no lot, wafer 1 is two wafers


def test_nothing_to_read(tmp_path, file, refusal):
    assert "Found no wafers" in refusal(tmp_path)
    assert "does not exist" in refusal(tmp_path / "absent.csv")
    assert "Unpack it first" in refusal(file("Rar!", "a.rar"))
    assert "only" in refusal(tmp_path) and "a.rar" in refusal(tmp_path)


def test_errors_name_the_archive_and_its_member(tmp_path, refusal):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("in/b.csv.gz", gzip.compress(DIES.encode() + b"1,1,0,?\n"))
    assert "a.zip/in/b.csv.gz: Row 3" in refusal(tmp_path / "a.zip")


def test_archives_that_unpack_too_far(tmp_path, file, refusal, monkeypatch):
    monkeypatch.setattr(archives, "ANY_RATIO_BELOW", 1 << 20)
    zeros = bytes(8 << 20)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", zeros)
    np.savez_compressed(tmp_path / "a.npz", np.frombuffer(zeros, np.uint8))
    file(gzip.compress(zeros), "a.stdf.gz")
    for path in tmp_path.iterdir():
        assert "unpacks to over" in refusal(path)


def test_too_many_cells(file, refusal, monkeypatch):
    monkeypatch.setattr(pieces, "MAX_CELLS", 1000)
    assert "limit of 1,000 cells" in refusal(file(DIES + "1,99,99,1\n1,98,98,1\n"))


def test_our_own_outputs_are_passed_over(tmp_path, file, notes):
    file(DIES)
    file("lot,wafer,dies,failing,score,defective,product,label\nA,1,1,0,0.5,0,,\n", "scores.csv")
    file("product,lot,step,wafers,flagged,score\n,A,,1,0,0.5\n", "lots.csv")
    file("<!doctype html>\n<html>", "report.html")
    assert len(read(tmp_path)) == 1 and not notes.text


def test_file_names_that_are_not_utf8(tmp_path, file):
    name = os.fsdecode(b"caf\xe9")
    file("x,y,bin\n0,0,1\n", f"{name}.csv")
    Log().die(0, 0).save(tmp_path / f"{name}.stdf")
    write_parquet(read(tmp_path), tmp_path / f"{name}.parquet")
    assert list(read(tmp_path / f"{name}.parquet").wafer) == ["caf\\xe9"] * 2
