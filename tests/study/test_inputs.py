"""What is refused before Ray starts."""

from dataclasses import replace

import numpy as np
import pytest

from study.data import load
from study.execution import cluster
from study.space.schema import Space
from study.stopping import seconds_in
from study.tracking import store
from tests.support.studies import TINY, Study, free_port, tiny_space
from wmocc import Detector, WmoccError, read
from wmocc.io.formats.parquet import write_parquet
from wmocc.synthesis import simulate
from wmocc.training import prepare

SPACE = Space.model_validate(tiny_space())


@pytest.fixture
def relabelled(data, tmp_path):
    def relabelled(change):
        wafers = read(data)
        labels = np.array([change(row, label) for row, label in enumerate(wafers.label)], object)
        write_parquet(replace(wafers, label=labels), tmp_path / "wafers.parquet")
        return load([tmp_path / "wafers.parquet"], {}, SPACE)

    return relabelled


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row, label: "none", "wmocc fit"),
        (lambda row, label: "", "wmocc fit"),
        (lambda row, label: "Loc", "labelled normal"),
        (lambda row, label: "none" if row else "Loc", "too few"),
    ],
)
def test_data_without_both_classes_is_refused(relabelled, change, message):
    with pytest.raises(WmoccError, match=message):
        relabelled(change)


def test_unlabelled_wafers_are_reported_and_left_out(relabelled):
    found = relabelled(lambda row, label: label if row % 10 else "")
    assert "30 wafers that have no label" in found.headline()
    assert all(side.is_labelled.all() for side in (found.train, found.validation, found.test))


def test_what_workers_are_given_holds_no_cell_of_a_test_wafer(data):
    found = load([data], {}, SPACE)
    for side in (found.train, found.validation):
        assert len(side.cells) == sum(each.size for each in side)


def test_simulated_wafers_that_a_folder_keeps_are_the_ones_used(data, tmp_path):
    drawn = load([], {}, SPACE, tmp_path / "kept.parquet")
    write_parquet(drawn.wafers, tmp_path / "kept.parquet")
    assert load([], {}, SPACE, tmp_path / "kept.parquet").fingerprint == drawn.fingerprint
    other = load([], {}, SPACE, data)
    assert other.simulated and len(other.wafers) == 300


def test_a_cluster_that_is_not_there_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"RAY_TMPDIR": str(tmp_path)})
    assert cluster.configure(None) is None
    with pytest.raises(WmoccError, match="No Ray cluster runs"):
        cluster.configure("auto")
    with pytest.raises(WmoccError, match="ray job submit"):
        cluster.configure("ray://127.0.0.1:10001")
    (tmp_path / "ray").mkdir()
    (tmp_path / "ray" / "ray_current_cluster").write_text(f"127.0.0.1:{free_port()}")
    with pytest.raises(WmoccError, match="--address local"):
        cluster.configure(None)
    assert cluster.configure("local") is None


def test_an_out_that_cannot_be_written_is_refused_before_the_data_is_read(tmp_path):
    (tmp_path / "taken").touch()
    study = Study(tmp_path, tiny_space(), tmp_path / "absent.parquet")
    output = study.run("--out", "taken/study", status=1)
    assert output.startswith("Error: Cannot keep a study in taken/study: Not a directory")


def test_a_time_needs_a_unit():
    assert [*map(seconds_in, ["90s", "30m", "1.5h", "1h30m", "5 min"])] == [
        90,
        1800,
        5400,
        5400,
        300,
    ]
    for text in ("30", "0m", "-5m", "soon", "5ms", ""):
        with pytest.raises(WmoccError, match="such as 90s"):
            seconds_in(text)


@pytest.mark.parametrize("uri", ["file:///runs", "./mlruns", "C:\\runs", "databricks://profile"])
def test_a_store_that_can_never_work_is_refused(monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(WmoccError, match="set it to sqlite:///"):
        store.check()


@pytest.mark.parametrize(
    ("uri", "said"),
    [
        ("sqlite:////my runs/a.db", "mlflow ui --backend-store-uri 'sqlite:////my runs/a.db'"),
        ("postgresql://me:secret@db/runs", '--backend-store-uri "$MLFLOW_TRACKING_URI"'),
        ("https://me:secret@mlflow.example/", "https://mlflow.example/#/experiments/7/runs"),
    ],
)
def test_the_directions_name_the_store_but_no_password(monkeypatch, uri, said):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    store.check()
    assert said in store.directions("7") and "secret" not in store.directions("7")


def test_every_check_sees_a_defect_however_rare_they_are():
    wafers = simulate(4000)
    rare = wafers.take(wafers.is_normal | (wafers.is_defective.cumsum() <= 2))
    prepared, f1s = prepare(rare.take(rare.is_normal).take(slice(100)), rare, "conv"), []
    assert prepared.held_out.sample[prepared.held_out.defective].all()
    Detector(**TINY).fit_prepared(prepared, lambda check: f1s.append(check.val_f1))
    assert len(f1s) == 8 and np.isfinite(f1s).all()
