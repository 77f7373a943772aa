import numpy as np
import pandas as pd
import pytest

from tests.support.contents import grids
from wmocc.io import read

pytestmark = pytest.mark.usefixtures("either_parser")
CLEAN = "lot,wafer,x,y,bin\nA,007,-1,0,1\nA,007,0,0,5\nA,007,0,1,1\nA,08,3,3,2\n"


def dies(*rows, header="wafer,x,y,bin"):
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " ", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,,,\n", "\n \n", ",\n")),
        CLEAN.replace("lot,wafer,x,y,bin", "Lot ID,WAFER_ID,Die X,Y_COORD,Hard Bin"),
        CLEAN.replace("1\n", "1.0,,\n").replace("5\n", "5.000e+00\n"),
        CLEAN.replace("A", '"A"').rstrip(),
        CLEAN.replace("A,08", "lot,wafer,x,y,bin\n# second wafer\nA,08"),
        "\ufeff" + CLEAN,
        '\ufeff"lot"' + CLEAN[3:],
        (CLEAN.replace("\n", ",µA\n") + "# café\n").encode("latin1"),
        'Wafer map,,,,\nLot,A\nx and y of each bin on the "wafer\n\n' + CLEAN,
    ],
)
def test_the_ways_people_save_a_table(file, text):
    wafers = read(file(text))
    assert (list(wafers.lot), list(wafers.wafer)) == (["A", "A"], ["007", "08"])
    assert grids(wafers) == [[[1, 2], [0, 1]], [[2]]]


def test_a_later_row_is_a_retest(file, notes):
    wafers = read(file(dies("2,0,0,5", "1,0,0,1", "2,1,0,1", "2,0,0,1", "1,0,0,9", "1,1,0,1")))
    assert list(wafers.wafer) == ["2", "1"]
    assert grids(wafers) == [[[1, 1]], [[2, 1]]]
    assert "2 results are retests" in notes.text


@pytest.mark.parametrize(
    ("column", "values", "options", "expected"),
    [
        ("bin", "1 2 3", {"pass_bins": "1,3"}, [1, 2, 1]),
        ("bin", "01 2 3", {"pass_bins": "1-2"}, [1, 1, 2]),
        ("bin", "1 2 3", {"pass_bins": [2]}, [2, 1, 2]),
        ("bin", "0 1 2", {"pass_bins": 0}, [1, 2, 2]),
        ("bin", "1 0 2", {"skip_bins": "0"}, [1, 0, 2]),
        ("bin", "A b C", {"pass_bins": "a,B"}, [1, 1, 2]),
        ("bin", "Bin1 Bin2 Bin10", {}, [1, 2, 2]),
        ("result", "PASS fail P", {}, [1, 2, 1]),
        ("passed", "True False 1", {}, [1, 2, 1]),
        ("is_fail", "1 0 0", {}, [2, 1, 1]),
        ("fail", "1 0 0", {"bin_column": "fail"}, [2, 1, 1]),
        ("pass_fail", "1 0 0", {"pass_bins": "0"}, [2, 1, 1]),
        ("bin,pf", "1,P 2,P 3,", {}, [1, 1, 2]),
        ("bin,pf", "1,P 2,P 3,F", {"pass_bins": "3"}, [2, 2, 1]),
        ("bin,status", "1,ok 2,ok 3,ok", {}, [1, 2, 2]),
        ("soft_bin,hard_bin", "7,1 1,2 1,1", {}, [1, 2, 1]),
        ("soft_bin,hard_bin", "7,1 1,2 1,1", {"bin_column": "Soft Bin"}, [2, 1, 1]),
    ],
)
def test_what_passes(file, column, values, options, expected):
    rows = (f"1,{x},0,{value}" for x, value in enumerate(values.split()))
    assert grids(read(file(dies(*rows, header=f"wafer,x,y,{column}")), **options)) == [[expected]]


def test_columns_of_other_names(file):
    path = file(dies("c,P7,s,0,0,1", header="Charge,Typ,Scheibe,Spalte,Zeile,Klasse"))
    names = {"lot": "Charge", "product": "typ", "wafer": "Scheibe"}
    names |= {"x": "Spalte", "y": "Zeile", "bin": "Klasse"}
    wafers = read(path, **{f"{role}_column": name for role, name in names.items()})
    assert (*wafers.lot, *wafers.product, *wafers.wafer) == ("c", "P7", "s")


SQUARE = [f"1,{x},{y},1" for x in range(5) for y in range(5)]
MAPS = "waferMap,failureType"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (dies("1,0,0,1", "", "1,1,0,X"), "Row 4 has 'X' in bin"),
        ("Title\n" + dies("1,0,0,"), "Row 3 has nothing in bin"),
        (dies("1,0,0,1", "1,left,0,1", "1,2,0,1"), "Row 3 has 'left' in x"),
        (dies(*(f"1,{x},0,1" for x in (0, 1, 2.4, 3.01, 7.77))), "not evenly spaced"),
        (dies('1,"1,000",0,1'), "Row 2 has '1,000' in x"),
        (dies("1,0,0,1", ",1,0,1"), "Row 3 has nothing in wafer"),
        (dies("1,0,0,1,7"), "Row 2 has 5 cells"),
        (dies("1,0,0,1") + "1,1", "ends within row 3"),
        (dies(*SQUARE, "1,2,-32768,1"), "die at X 2, Y -32768"),
        (dies(*SQUARE, "1,500,2,1"), "die at X 500, Y 2"),
        (dies("1,0,0,1", header="wafer,x,y,pass_fail"), "--pass-bins"),
        (dies("1,0,0,1", header="wafer,x,y,value"), "--bin-column"),
        (dies("1,0,0,1", header="x,X,y,bin"), "Two columns are named"),
        (dies(*SQUARE, *SQUARE, header="Scheibe,x,y,bin"), "--wafer-column"),
        (dies("1,0,0,1,none", "1,1,0,1,Loc", header="wafer,x,y,bin,label"), "Row 3 has 'Loc'"),
        (dies("1,2", header="a,b"), "Its columns are 'a', 'b'"),
        (dies(), "no rows"),
        (dies(*SQUARE, "\0\0" + "1,5,0,1"), "zeros overwrite"),
        ("", "empty"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("A", "É").encode("latin1"), "UTF-8"),
        (dies('"[[0 1 ... 1 0]]",none', header=MAPS), "Row 2 has a map that NumPy shortened"),
        (dies('"[[0, 1], [1]]",none', header=MAPS), "Row 2 has no whole map"),
        (dies("[[1]],", "[[1 7]],", header=MAPS), "Wafer 2 has the value 7"),
        (dies("[[0 0]],", header=MAPS), "Wafer 1 has no dies"),
    ],
)
def test_refusals_name_the_file_and_the_place(file, refusal, text, words):
    message = refusal(file(text))
    assert "data.csv: " in message and words in message


def test_a_column_that_was_asked_for_must_exist(file, refusal):
    assert "no column 'charge' (--lot-column)" in refusal(file(CLEAN), lot_column="charge")
    assert "The nearest is 'pass_bins'" in refusal(file(CLEAN), passbins=1)


def test_no_passing_die_is_noted(file, notes):
    read(file(dies("1,0,0,7")))
    assert "No die passes: the bins are 7" in notes.text


def test_wm811k_as_pandas_writes_it(tmp_path):
    table = pd.DataFrame({"waferIndex": [1.0, 2.0], "failureType": [[["Loc"]], []]})
    table["waferMap"] = [np.array([[0, 1], [2, 1]]), np.array([[1, 2]])]
    table.to_csv(tmp_path / "a.csv")
    table.assign(waferMap=[each.tolist() for each in table["waferMap"]]).to_parquet(
        tmp_path / "a.parquet"
    )
    pd.read_parquet(tmp_path / "a.parquet").drop(columns="failureType").to_csv(tmp_path / "b.csv")
    for path in tmp_path.iterdir():
        wafers = read(path)
        assert grids(wafers) == [[[0, 1], [2, 1]], [[1, 2]]]
        assert list(wafers.wafer) == ["1", "2"]
        assert path.name == "b.csv" or list(wafers.label) == ["Loc", ""]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (None, "Wafer 2 has an empty map"),
        ([[1, None]], "Wafer 2 has an empty map"),
        ([], "Wafer 2 has no dies"),
        ([[]], "Wafer 2 has no dies"),
        ([[1, 1], [1], [1, 1, 1]], "Wafer 2 has rows of unequal length"),
        ([[1, 257]], "Wafer 2 has the value 257 at row 1, column 2"),
    ],
)
def test_broken_maps_in_parquet(tmp_path, refusal, second, words):
    pd.DataFrame({"waferMap": [[[1]], second]}).to_parquet(tmp_path / "a.parquet")
    assert words in refusal(tmp_path / "a.parquet")


def test_typed_columns_in_parquet(tmp_path):
    table = pd.DataFrame({"wafer": [1.0, 1.0], "x": [0, 1], "y": [0.0, 0.0], "pass": [True, False]})
    table.assign(lot=None, label=pd.Categorical([None, "Loc"])).to_parquet(tmp_path / "a.parquet")
    wafers = read(tmp_path / "a.parquet")
    assert (*wafers.lot, *wafers.wafer, *wafers.label, grids(wafers)) == (
        "",
        "1",
        "Loc",
        [[[1, 2]]],
    )
