from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.support.lots import NAMES, WRITERS, die_table, dies_of, random_lots
from wmocc import Wafers
from wmocc.data.wafers import TEXT_COLUMNS
from wmocc.io import read, write_parquet
from wmocc.io.formats.parquet import is_converted

STORED = Path(__file__).parent / "stored"


def contents(wafers):
    names = zip(*(getattr(wafers, name) for name in NAMES), strict=True)
    dies = (dies_of(wafers, row) for row in range(len(wafers)))
    return list(zip(names, wafers.time, wafers.extra["NODE_NAM"], dies, strict=True))


def as_read(wafers):
    return [(each.names, each.time, each.tester, each.dies) for each in wafers]


@pytest.mark.parametrize("seed", range(12))
def test_random_lots_come_back_from_every_format(tmp_path, seed):
    passes, wafers = random_lots(seed)
    (mixed := tmp_path / "mixed").mkdir()
    for name, write in WRITERS.items():
        write(passes, tmp_path / name)
        assert contents(read(tmp_path / name)) == as_read(wafers), name
    for number, each in enumerate(passes):
        name = list(WRITERS)[(seed + number) % len(WRITERS)]
        WRITERS[name]([each], mixed / f"{number}-{name}")
    found = read(mixed)
    assert contents(found) == as_read(wafers)
    write_parquet(found, tmp_path / "converted.parquet")
    again = read(tmp_path / "converted.parquet")
    assert contents(again) == as_read(wafers)
    assert all(list(getattr(again, name)) == list(getattr(found, name)) for name in TEXT_COLUMNS)


def test_convert_keeps_many_bins_sites_and_bare_maps(tmp_path, file):
    rows = "".join(f"1,{x * 2.5},0,{x + 1},{x % 4}\n" for x in range(300))
    dies = read(file(f"wafer,x,y,bin,site\n{rows}"), pass_bins=1)
    write_parquet(Wafers.concatenate([Wafers.from_maps([[[1, 2]]]), dies]), tmp_path / "a.parquet")
    pd.read_parquet(tmp_path / "a.parquet").to_parquet(tmp_path / "b.parquet")
    for name in ("a.parquet", "b.parquet"):
        wafers = read(tmp_path / name)
        assert wafers.bins(0).tolist() == [["", ""]] and np.isnan(wafers.corner[0]).all()
        assert (wafers.bins(1)[0, -1], wafers.sites(1)[0, -1]) == ("300", "3")
        assert wafers.coordinates(1)[1][-1] == 747.5


def test_both_stored_formats_open():
    _, wafers = random_lots(0)
    second = read(STORED / "converted-2.parquet")
    assert contents(second) == as_read(wafers)
    first = read(STORED / "converted-1.parquet")
    assert [each.tolist() for each in first] == [each.tolist() for each in second]
    assert list(first.product + first.wafer) == list(second.product + second.wafer)
    assert list(first.label) == ["none", "Loc", "", "", ""]  # the last two say TBD and Passed


def test_what_counts_as_converted(tmp_path, file, refusal):
    assert all(map(is_converted, STORED.iterdir()))
    die_table(random_lots(0)[0]).to_parquet(tmp_path / "dies.parquet")
    pd.read_parquet(STORED / "converted-1.parquet").to_parquet(tmp_path / "edited.parquet")
    file("text")
    assert not any(map(is_converted, [*tmp_path.iterdir(), tmp_path, tmp_path / "absent"]))
    later = pq.read_table(STORED / "converted-2.parquet")
    pq.write_table(later.replace_schema_metadata({"wmocc.format": "3"}), tmp_path / "later.parquet")
    assert "Upgrade" in refusal(tmp_path / "later.parquet")


def test_a_converted_file_that_has_lost_its_maps_says_so(tmp_path, refusal):
    names = pq.read_table(STORED / "converted-2.parquet").drop_columns("waferMap")
    pq.write_table(names, tmp_path / "names.parquet")
    assert "no column of maps" in refusal(tmp_path / "names.parquet")
