"""Workbooks, pictures, archives, and files that are broken or not read."""

import csv
import gzip
import io
import tarfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.support.contents import counts
from tests.support.map_writers import MAP_WRITERS, drawn, sample
from tests.support.writers import Log, disc
from wmocc import WmoccError
from wmocc.cli import app
from wmocc.io import read, stream

MAP = np.array([list(map(int, row)) for row in drawn(sample(), lambda b: str(min(b, 2)), "0")])
DIES = "lot,wafer,x,y,bin\n" + "".join(f"L,1,{x},{y},{b}\n" for (x, y), b in disc().items())


def test_every_sample_case(real_data):
    with (real_data / "cases/expected.csv").open() as file:
        cases = list(csv.DictReader(file))
    for case in cases:
        option = case["options"].split()
        options = {option[0][2:].replace("-", "_"): option[1]} if option else {}
        try:
            wafers = read(real_data / "cases" / case["file"], **options)
        except WmoccError:
            assert case["refusal"] != "no", case["file"]
            continue
        found = [len(wafers), *np.sum(wafers.counts(), axis=1), "{} x {}".format(*wafers.shapes[0])]
        expected = [case[name] for name in ("wafers", "dies", "failing", "grid")]
        assert list(map(str, found)) == expected, case["file"]


def test_workbooks(tmp_path, refusal, notes):
    book = openpyxl.Workbook()
    book.active.append(["Ask Kim."])
    dies, grid = book.create_sheet("Dies"), book.create_sheet("W7")
    for row in [["Sort results"], [], *csv.reader(DIES.splitlines())]:
        dies.append([int(cell) if cell.lstrip("-").isdigit() else cell for cell in row])
    for row in MAP:
        grid.append([None, *({0: None, 1: 1, 2: 9}[cell] for cell in row)])
    book.save(tmp_path / "book")
    wafers = read(tmp_path / "book")
    assert (list(wafers.wafer), counts(wafers)) == (["1", "book W7"], [[177, 21]] * 2)
    assert "Skipped Sheet 'Sheet'" in notes.text
    pd.DataFrame({"wafer": [1], "label": ["Loc"]}).to_excel(tmp_path / "labels.xlsx")
    assert read(tmp_path, labels=tmp_path / "labels.xlsx").label[0] == "Loc"
    grid["XFD1000000"] = 1
    book.save(tmp_path / "book")
    assert "the limit is" in refusal(tmp_path / "book")


def test_pictures_labelled_by_folder(tmp_path, refusal):
    grey = np.uint8([0, 128, 255])[MAP]
    viridis = np.uint8([(68, 1, 84), (33, 145, 140), (253, 231, 37)])[MAP]
    pictures = {"Edge-Loc": grey, "lot7": grey.repeat(3, 0).repeat(3, 1), "none": viridis}
    for folder, pixels in pictures.items():
        (tmp_path / folder).mkdir()
        Image.fromarray(pixels).save(tmp_path / folder / "1.png")
    wafers = read(tmp_path)
    assert all(np.array_equal(each, MAP) for each in wafers)
    assert list(wafers.label) == ["Edge-Loc", "", "none"]
    assert read(tmp_path, label_column="folder").label[1] == "lot7"
    for pixels, words in [
        (np.uint8([0, 255, 255])[MAP], "two colours"),
        (np.asarray(Image.fromarray(grey).resize((70, 70), Image.NEAREST)), "enlarged"),
        (np.asarray(Image.fromarray(grey).resize((70, 70))), "other colours"),
    ]:
        Image.fromarray(pixels).save(tmp_path / "a.png")
        assert words in refusal(tmp_path / "a.png")


def test_wm811k_as_it_is_passed_round(tmp_path):
    table = pd.DataFrame({"lotName": ["L"], "waferMap": [np.uint8([0, 127, 255])[MAP]]})
    np.save(tmp_path / "records.npy", table.to_records())
    np.save(tmp_path / "halves.npy", MAP / 2)
    np.save(
        tmp_path / "fields.npy", np.array([("L", MAP)], [("lot", "U3"), ("map", "u1", MAP.shape)])
    )
    table.columns = pd.MultiIndex.from_tuples([("names", "lotName"), ("waferMap", "")])
    table.to_pickle(tmp_path / "levels")
    wafers = read(tmp_path)
    assert len(wafers) == 4 and all(np.array_equal(each, MAP) for each in wafers)


def test_a_folder_of_every_format_under_any_name(tmp_path, file, refusal):
    for number, write in enumerate(MAP_WRITERS.values()):
        file(gzip.compress(write(sample(wafer=str(number)))), f"in/{number}.csv")
    file(DIES, "in/dies.stdf")
    Log().start("w").dies(disc()).end().save(tmp_path / "in/log.gz")
    with tarfile.open(tmp_path / "lot", "w:gz") as archive:
        archive.add(tmp_path / "in", ".")
    with zipfile.ZipFile(tmp_path / "lot.dat", "w") as archive:
        archive.write(tmp_path / "lot", "lot")
    for name in ("in", "lot", "lot.dat"):
        assert counts(read(tmp_path / name)) == [[177, 21]] * 8
    plain = gzip.decompress((tmp_path / "lot").read_bytes())
    with tarfile.open(fileobj=io.BytesIO(plain)) as archive:
        assert "cut short" in refusal(file(plain[: archive.getmembers()[-1].offset], "lot"))


def test_encoding_and_separator(file, refusal):
    path = file(DIES.replace("L,", "Ü,").replace(",", "~").encode("utf-16"))
    assert "--encoding utf-16" in refusal(path)
    wafers = read(path, encoding="utf-16", separator="~")
    assert (*wafers.lot, counts(wafers)) == ("Ü", [[177, 21]])
    assert "not ascii text" in refusal(path, encoding="ascii")
    assert "not known" in refusal(path, encoding="klingon")
    assert "--separator" in refusal(path, separator="::")


@pytest.mark.parametrize(
    "text",
    [
        DIES.replace("bin\n", "bin,vth\nUnit,,,,,V\nLowLimit,,0,0,,0.2\n").replace(
            "1\n", "1,0.5\n"
        ),
        DIES + "Total,,,,177\nYield: 88%\n",
        DIES + "L,1,7,7,.\n",
        "Sort report, page 1\n" * 300 + DIES,
        DIES.replace("\n", ",,\n").replace("bin,,", "bin"),
    ],
    ids=range(5),
)
def test_tables_as_testers_write_them(file, text):
    assert counts(read(file(text))) == [[177, 21]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"FAR:A|4|2|U\nMIR:L1", "ATDF"),
        (b"MATLAB 5.0 MAT-file\0\1", "MATLAB"),
        (b"7z\xbc\xaf'\x1c\0\4", "Unpack it first"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "a picture"),
        (b'{"wafer": 1}', "JSON"),
        (b"\1\2\0\xfe\x99" * 99, "binary file of no known format"),
    ],
)
def test_what_is_not_read_is_named(file, refusal, content, words):
    message = refusal(file(content, "a.bin"))
    assert words in message and "broken" not in message and "\\x" not in message


@pytest.mark.parametrize("cut", [0, 5])
def test_skip_broken(tmp_path, file, refusal, notes, cut):
    log = Log().start("done").dies(disc()).end(count=177).start("stopped").die(0, 0).die(1, 0)
    file(log.data[: len(log.data) - cut], "in/aborted.stdf")
    assert "--skip-broken" in refusal(tmp_path)
    file(DIES, "in/good.csv")
    file(gzip.compress(DIES.encode())[:-9], "in/cut.csv.gz")
    file(DIES.replace("L,1,", "L,2,") + "L,2,900,0,1\n", "in/stray.csv")
    assert list(read(tmp_path, skip_broken=True).wafer) == ["done", "1"]
    assert all(name in notes.text for name in ("aborted.stdf", "cut.csv.gz", "stray.csv"))
    for path, code in {"in": 4, "in/good.csv": 0}.items():
        result = CliRunner().invoke(app, ["inspect", str(tmp_path / path), "--skip-broken"])
        assert result.exit_code == code and "Wafers" in result.stdout


def test_small_files_are_gathered_into_one_piece(tmp_path, file):
    for number in range(20):
        np.save(tmp_path / f"{number}.npy", MAP)
        file(DIES.replace("L,1,", f"L,{number},"), f"{number}.csv")
    assert list(map(len, stream(tmp_path))) == [40]
