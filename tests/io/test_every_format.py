import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tests.support.writers import every_format
from wmocc import Wafers, WmoccError
from wmocc.io import maps, read, stream, write_parquet
from wmocc.io.formats import parquet

NAMES = st.sampled_from(["007", "7", "A,1", 'say "x"', "NA", "ロット", "1e3", "=1+1"])


@st.composite
def wafer_sets(draw, max_side=7):
    names = draw(st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=4, unique=True))
    shapes = array_shapes(min_dims=2, max_dims=2, max_side=max_side)
    grid = arrays(np.uint8, shapes, elements=st.integers(0, 2), fill=st.just(1)).filter(np.any)
    labels = [draw(st.sampled_from(["none", "", "Edge-Ring"])) for _ in names]
    lots, wafers = zip(*names, strict=True)
    return Wafers.from_maps([draw(grid) for _ in names], lot=lots, wafer=wafers, label=labels)


def contents(wafers):
    """Names, labels and dies. A table of dies cannot keep a map's empty margins."""
    dies = [(np.argwhere(g) - np.argwhere(g).min(axis=0), g[g > 0]) for g in wafers]
    dies = [(places.tolist(), cells.tolist()) for places, cells in dies]
    return list(zip(wafers.lot, wafers.wafer, wafers.label, dies, strict=True))


@settings(max_examples=20)
@given(wafer_sets())
def test_wafers_come_back_the_same_from_every_format(wafers):
    with tempfile.TemporaryDirectory() as folder:
        for path, options in every_format(wafers, Path(folder)):
            assert contents(read(path, **options)) == contents(wafers), path.name


@pytest.fixture(scope="module")
def small_detector():
    from wmocc import Detector
    from wmocc.synthesis import simulate

    return Detector(steps=60, width=8, clean=False).fit(simulate(100))


@settings(max_examples=5)
@given(wafer_sets(max_side=24), st.integers(0, 3))
def test_wafers_get_the_same_scores_in_every_format(small_detector, wafers, margin):
    expected = small_detector.decision_function(wafers)
    padded = Wafers.from_maps([np.pad(each, (margin, 0)) for each in wafers])
    padded = replace(padded, lot=wafers.lot, wafer=wafers.wafer, label=wafers.label)
    with tempfile.TemporaryDirectory() as folder:
        for path, options in every_format(padded, Path(folder)):
            scores = small_detector.decision_function(read(path, **options))
            np.testing.assert_array_equal(scores, expected, path.name)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    grids = np.random.default_rng(0).integers(1, 3, (2, 3, 3))
    wafers = Wafers.from_maps(grids, lot="AB", wafer="12", label=["none", "Loc"])
    folder = tmp_path_factory.mktemp("formats")
    files = [path for path, _ in every_format(wafers, folder) if path.is_file()]
    return [*files, folder / "plain.stdf"]


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_file_is_read_or_refused_by_name(samples, data):
    sample = data.draw(st.sampled_from(samples))
    content = bytearray(sample.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    if cut := data.draw(st.booleans()):
        del content[place:]
    else:
        content[place] ^= data.draw(st.sampled_from([1, 2, 4, 16]))
    path = sample.with_name(f"damaged-{sample.name}")
    path.write_bytes(content)
    try:
        read(path)
    except WmoccError as error:
        assert path.name in str(error)
    else:
        assert not cut or path.suffix in (".csv", ".tsv")  # text has no end mark


def test_stream_gives_the_same_wafers_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "PIECE_CELLS", 100)
    monkeypatch.setattr(maps, "PIECE_CELLS", 100)
    grids = np.random.default_rng(0).integers(1, 3, (30, 4, 5))
    wafers = Wafers.from_maps(grids, wafer=range(1, 31))
    write_parquet(wafers, tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", grids)
    for path in tmp_path.iterdir():
        parts = list(stream(path))
        assert max(map(len, parts)) <= 5
        assert contents(Wafers.concatenate(parts)) == contents(wafers)


def test_streaming_parquet_imports_neither_pandas_nor_torch(tmp_path):
    write_parquet(Wafers.from_maps([[[1, 2]]]), tmp_path / "a.parquet")
    code = "import sys, wmocc.cli; assert 'numpy' not in sys.modules; import wmocc.io as io;"
    code += "list(io.stream(sys.argv[1])); assert not {'pandas', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.parquet"], check=True)


def test_the_published_pickle(real_data):
    wafers = read(real_data / "formats/LSWMD-sample.pkl")
    assert (len(wafers), *np.sum(wafers.counts(), axis=1)) == (300, 442_646, 58_897)
    others = dict.fromkeys(["Donut", "Edge-Ring", "Near-full", "Random", "Scratch"], 10)
    assert (
        Counter(wafers.label)
        == {"none": 203, "Edge-Loc": 18, "Loc": 14, "Center": 12, "": 3} | others
    )
    assert (wafers.lot[0], wafers.wafer[0]) == ("lot1", "1")


def test_mixedwm38(real_data):
    wafers = read(real_data / "formats/MixedWM38-sample.npz")
    assert (wafers.shapes == 52).all()
    assert (wafers.is_normal.sum(), wafers.is_defective.sum()) == (40, 60)


def test_a_real_tester_log(real_data):
    wafers = read(real_data / "formats/lot2.stdf.gz")
    assert (*wafers.lot, *wafers.wafer, *wafers.shapes[0]) == ("GAL-LOT", "GAL-LOT-02", 43, 42)
    assert np.ravel(wafers.counts()).tolist() == [1456, 67]
