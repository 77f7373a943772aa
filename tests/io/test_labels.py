import pytest

from wmocc.io import read


@pytest.fixture
def data(file):
    def write(*names):
        return file("lot,wafer,x,y,bin\n" + "".join(f"{name},0,0,1\n" for name in names))

    return write


def test_what_labels_mean(file, data, notes):
    labels = ["none", "None", "NORMAL", "", "NaN", "Edge-Loc", "edge loc", "Good"]
    rows = "".join(f"A;{number};{label}\n" for number, label in enumerate(labels))
    path = file(f"Review\nLot;Wafer;Pattern\n{rows}B;1;Loc\n", "labels.csv")
    wafers = read(data(*(f"A,{number}" for number in range(9))), labels=path, normal_labels="good")
    assert list(wafers.label) == [*["none"] * 3, "", "", "Edge-Loc", "Edge-Loc", "none", ""]
    assert "3 of 9 wafers are unlabelled" in notes.text
    assert "no wafer, such as wafer '1' of lot 'B'" in notes.text


@pytest.mark.parametrize("name", ["A,01", "A,1", "A,1.0", "a, 001", ",1"])
def test_a_name_as_a_spreadsheet_changes_it(file, data, name):
    path = file(f"lot,wafer,label\n{name},Loc\n", "labels.csv")
    assert list(read(data("A,01", "A,02"), labels=path).label) == ["Loc", ""]


def test_exact_names_come_first(file, data):
    path = file("lot,wafer,label\nA,7,Loc\nA,007,none\n", "labels.csv")
    assert list(read(data("A,007", "A,7"), labels=path).label) == ["none", "Loc"]


def test_the_table_replaces_labels_of_the_data(file, notes):
    maps = file("map,label\n[[1]],none\n[[1]],none\n")
    path = file("wafer,verdict\n2,Loc\n", "labels.csv")
    assert list(read(maps, labels=path, label_column="verdict").label) == ["none", "Loc"]
    assert "replaces" in notes.text


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("lot,wafer,label\nA,W1,Loc", "It has wafer 'W1' of lot 'A'; the data has wafer '1'"),
        ("lot,wafer,label\nA,1,Loc\nA,1,none", "Row 3 gives wafer '1' of lot 'A' a second label"),
        ("lot,wafer,label\nA,01,Loc\nA,001,none", "could be"),
        ("wafer,label\n1,Loc", "could be wafer '1' of lot 'A' or wafer '1' of lot 'B'"),
        ("lot,wafer,label\nA,1,1\nB,1,0", "Row 3 has '0' in label"),
        ("lot,wafer,failureType\nA,1,1\nB,1,0", "Row 3 has '0' in failureType"),
        ("lot,wafer,label\nA,1,good", "--normal-labels"),
        ("lot,wafer,verdict\nA,1,Loc", "--label-column"),
    ],
)
def test_refusals(file, data, refusal, table, words):
    message = refusal(data("A,1", "B,1"), labels=file(table, "labels.csv"))
    assert "labels.csv" in message and words in message


@pytest.mark.parametrize("label", ["unknown", "TBD", "not reviewed", "Loc?", "-", "Needs review"])
def test_an_unsure_label_is_no_defect(file, label):
    assert list(read(file(f"map,label\n[[1]],{label}\n")).label) == [""]


@pytest.mark.parametrize("label", ["Passed", "Nominal", "all good", "no issues", "non-defective"])
def test_what_may_mean_normal_is_no_pattern(file, refusal, label):
    path = file(f"map,label\n[[1]],{label}\n[[1]],no defects\n")
    assert "--normal-labels" in refusal(path)
    assert read(path, normal_labels=label).is_normal.all()


@pytest.mark.parametrize(
    ("name", "cells", "label"),
    [
        ("Pattern", ["scan_a"] * 3, ""),
        ("Pattern", ["scan_a", "mbist", "scan_b"], ""),
        ("failure_type", ["", "open", "short"], ""),
        ("Pattern", ["Edge-Ring"] * 3, "Edge-Ring"),
    ],
)
def test_a_testers_column_is_no_label(file, name, cells, label):
    rows = "".join(f"1,{x},0,{min(x + 1, 2)},{cell}\n" for x, cell in enumerate(cells))
    assert list(read(file(f"wafer,x,y,bin,{name}\n{rows}")).label) == [label]


def test_labels_by_product_sublot_and_step(file, refusal):
    names = ["P,A,a,1,CP1", "P,A,a,1,CP2", "P,A,b,1,CP1", "Q,A,a,1,CP1"]
    header = "product,lot,sublot,wafer,step"
    data = file(f"{header},x,y,bin\n" + "".join(f"{name},0,0,1\n" for name in names))
    rows = "".join(f"{name},L{n},Kim,0.5\n" for n, name in enumerate(names))
    path = file(f"{header},label,reviewer,x\n{rows}", "labels.csv")
    assert list(read(data, labels=path).label) == ["L0", "L1", "L2", "L3"]
    assert "with its step" in refusal(data, labels=file("lot,wafer,label\nA,1,Loc\n", "labels.csv"))


@pytest.mark.parametrize("source", ["b/w1.csv", "..\\in\\b\\W1.csv", "{}/in/b/w1.csv"])
def test_wafers_with_no_lot_are_told_apart_by_their_file(file, refusal, tmp_path, source):
    for name in ("a/w1", "b/w1", "c"):
        file("wafer,x,y,bin\n1,0,0,1\n", f"in/{name}.csv")
    path = file(f"wafer,Source,label\n1,{source.format(tmp_path)},Loc\n", "labels.csv")
    assert list(read(tmp_path / "in", labels=path).label) == ["", "Loc", ""]
    for table in ("wafer,label\n1,Loc\n", "wafer,source,label\n1,w1.csv,Loc\n"):
        assert "with its source" in refusal(tmp_path / "in", labels=file(table, "labels.csv"))


def test_a_wafer_with_a_lot_is_found_in_any_file(file, data):
    path = file("lot,wafer,source,label\nA,1,old.csv,Loc\n,2,Kim,none\n", "labels.csv")
    assert list(read(data("A,1", "A,2"), labels=path).label) == ["Loc", "none"]
