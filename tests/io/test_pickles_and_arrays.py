import io
import os
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.support.contents import grids
from tests.support.old_pickles import write_pickle
from wmocc import Wafers
from wmocc.io import read

MAPS = [np.array([[0, 1, 2], [1, 1, 2]], np.uint8), np.asfortranarray([[2, 1], [2, 0]], ">i2")]


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("kind", ["str", "string[python]", "category", object])
@pytest.mark.parametrize("index", [[], ["lotName"], ["lotName", "waferIndex"]])
def test_pickles_by_todays_pandas(tmp_path, protocol, kind, index):
    table = pd.DataFrame({"waferMap": MAPS, "lotName": ["a", "b"], "failureType": ["Loc", None]})
    table["waferIndex"] = pd.array([1, 2], "Int64")
    table["tested"] = pd.to_datetime(["2020", "2021"], utc=True)
    table = table.astype({"lotName": kind, "failureType": kind})
    (table.set_index(index) if index else table).to_pickle(tmp_path / "a.pkl", protocol=protocol)
    wafers = read(tmp_path / "a.pkl")
    assert grids(wafers) == grids(MAPS)
    assert [*wafers.lot, *wafers.wafer, *wafers.label] == ["a", "b", "1", "2", "Loc", ""]


def test_the_layout_of_python_2(tmp_path, notes):
    samples = Wafers.from_maps(MAPS[:1], label=["Donut"])
    with (tmp_path / "LSWMD.pkl").open("wb") as file:
        write_pickle(file, samples, rows=30, labelled=20)
    wafers = read(tmp_path / "LSWMD.pkl")
    assert (wafers.lot[-1], wafers.wafer[-1], wafers.is_defective.sum()) == ("lot2", "5", 20)
    assert "10 of 30 wafers are unlabelled" in notes.text


def test_the_zip_from_mir(tmp_path, notes):
    labels = pd.Series([0, "0", np.str_("none"), "Center", np.array([0, 0], np.uint64)])
    table = pd.DataFrame({"waferMap": MAPS[:1] * 5, "failureType": labels, "trainTestLabel": 0})
    with zipfile.ZipFile(tmp_path / "MIR-WM811K.zip", "w") as archive:
        archive.writestr("MIR-WM811K/Python/WM811K.pkl", pickle.dumps(table))
        archive.writestr("MIR-WM811K/MATLAB/WM811K.mat", "MATLAB")
        archive.writestr("__MACOSX/._WM811K.pkl", "")
    assert list(read(tmp_path / "MIR-WM811K.zip").label) == ["", "", "none", "Center", ""]
    assert "WM811K.mat" in notes.text


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_a_pickle_runs_no_code(tmp_path, file, refusal):
    made = tmp_path / "made.npy"
    assert "mkdir" in refusal(file(pickle.dumps(Calls(os.mkdir, str(made))), "a.pkl"))
    assert "a.pkl" in refusal(file(pickle.dumps(Calls(np.save, str(made), 1)), "a.pkl"))
    np.save(tmp_path / "a.npy", np.array([Calls(os.mkdir, str(made))]))
    assert "mkdir" in refusal(tmp_path / "a.npy")
    assert not made.exists()


@pytest.mark.parametrize("content", [MAPS, {"maps": MAPS}, [each.tolist() for each in MAPS]])
def test_pickled_lists(file, content):
    assert grids(read(file(pickle.dumps(content), "a.pkl"))) == grids(MAPS)


def test_arrays(tmp_path):
    grid = MAPS[0]
    np.save(tmp_path / "w1.npy", grid)
    np.save(tmp_path / "w2.npy", grid[None, :, :, None].astype(float))
    np.savez(tmp_path / "w3.npz", left=grid, right=grid)
    np.savez_compressed(tmp_path / "w10.npz", x=[grid, grid], y=["none", "Loc"])
    wafers = read(tmp_path)
    assert grids(wafers) == [grid.tolist()] * 6
    assert list(wafers.wafer) == ["w1", "2", "left", "right", "5", "6"]
    assert list(read(tmp_path / "w10.npz", label_column="y").label) == ["none", "Loc"]


def test_an_unused_array_is_noted(tmp_path, notes):
    np.savez(tmp_path / "a.npz", [MAPS[0]], [3])
    assert not read(tmp_path / "a.npz").is_labelled.any()
    assert "Did not use the arrays arr_1" in notes.text
    np.savez(tmp_path / "a.npz", maps=[MAPS[0]], etcher=["A"])
    assert list(read(tmp_path / "a.npz").extra["etcher"]) == ["A"]


def test_value_3_is_mended_only_in_mixedwm38(tmp_path, notes, refusal):
    maps = np.ones((2, 52, 52), np.int32)
    maps[1, 4, 5] = 3
    np.savez(tmp_path / "a.npz", maps, [[0] * 8, [1, 0, 0, 0, 0, 0, 1, 0]])
    wafers = read(tmp_path / "a.npz")
    assert (list(wafers.label), wafers[1][4, 5]) == (["none", "Center+Scratch"], 2)
    assert notes.messages == [
        f"{tmp_path / 'a.npz'}: Read 1 cells of value 3, a known flaw of MixedWM38, as failing."
    ]
    np.savez(tmp_path / "a.npz", maps)
    assert "Wafer 2 has the value 3 at row 5, column 6" in refusal(tmp_path / "a.npz")


def test_refused_arrays(tmp_path, file, refusal):
    header = io.BytesIO()
    layout = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 52, 52)}
    np.lib.format.write_array_header_1_0(header, layout)
    assert "too few bytes" in refusal(file(header.getvalue(), "a.npy"))
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), layout | {"shape": (0, 10**30)})
    assert "broken" in refusal(file(header.getvalue(), "a.npy"))
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), layout | {"descr": "|O"})
    assert "not a 2-D" in refusal(file(header.getvalue() + pickle.dumps({7: [1]}), "a.npy"))
    for shape, words in [((2, 4, 4, 3), "shape"), ((5,), "holds a (5,)"), ((1, 1025, 2), "1,024")]:
        np.save(tmp_path / "a.npy", np.ones(shape))
        assert words in refusal(tmp_path / "a.npy")
    np.savez(tmp_path / "a.npz", maps=[MAPS[0]], labels=["a", "b"])
    assert "differ in length" in refusal(tmp_path / "a.npz")


def test_a_mask_is_not_a_map(tmp_path, refusal):
    wafer = (np.hypot(*np.mgrid[-7:8, -7:8]) < 7.5).astype(int)
    blob = (np.hypot(*np.mgrid[-6:9, -9:6]) < 2.5).astype(int)
    for mask in (blob, wafer - blob):
        np.save(tmp_path / "a.npy", [mask, mask])
        assert "only 0 and 1" in refusal(tmp_path / "a.npy")
    np.save(tmp_path / "a.npy", [wafer])
    assert np.ravel(read(tmp_path / "a.npy").counts()).tolist() == [177, 0]


def test_times_and_other_columns_of_a_pickle(tmp_path):
    table = pd.DataFrame({"waferMap": MAPS, "etcher": ["A", "B"], "dieSize": 5})
    table.assign(time=pd.to_datetime(["2026-01-02 03:04", None])).to_pickle(tmp_path / "a.pkl")
    wafers = read(tmp_path / "a.pkl")
    assert list(wafers.time) == ["2026-01-02T03:04:00", ""]
    assert {name: list(each) for name, each in wafers.extra.items()} == {"etcher": ["A", "B"]}
