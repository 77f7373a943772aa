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
