"""What is refused before Ray starts."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from study.data import load
from study.execution import cluster
from study.folder import Folder
from study.space.schema import Space
from tests.support.studies import Study, free_port, tiny_space
from wmocc import WmoccError, read
from wmocc.io.formats.parquet import write_parquet

SPACE = Space.model_validate(tiny_space())
IDENTITY = {"data": {"wafers": "a"}, "space": {"search": 1}, "run": {"--seed": 0}}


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


@pytest.mark.parametrize(
    ("part", "message"),
    [("data", "other data"), ("space", "another space.*search"), ("run", "--seed")],
)
def test_a_folder_holds_one_study(tmp_path, part, message):
    Folder(tmp_path).claim(IDENTITY)
    Folder(tmp_path).claim(IDENTITY)
    with pytest.raises(WmoccError, match=message):
        Folder(tmp_path).claim(IDENTITY | {part: dict.fromkeys(IDENTITY[part], "changed")})


def test_a_study_may_go_on_with_other_pruning(tmp_path):
    Folder(tmp_path).claim(IDENTITY | {"space": {"search": 1, "pruning": {"first_check": 2}}})
    key = Folder(tmp_path).key()
    Folder(tmp_path).claim(IDENTITY | {"space": {"search": 1, "pruning": None}})
    assert Folder(tmp_path).key() == key


def test_an_out_that_cannot_be_written_is_refused_before_the_data_is_read(tmp_path):
    (tmp_path / "taken").touch()
    study = Study(tmp_path, tiny_space(), tmp_path / "absent.parquet")
    output = study.run("--out", "taken/study", status=1)
    assert output.startswith("Error: Cannot keep a study in taken/study: Not a directory")


def test_other_files_are_not_overwritten(tmp_path):
    (tmp_path / "detector").mkdir()
    with pytest.raises(WmoccError, match="in the way"):
        Folder(tmp_path).claim(IDENTITY)


@pytest.mark.parametrize(
    ("text", "message"), [(json.dumps({"format": 9}), "format 9"), ("", "dam")]
)
def test_an_unreadable_folder_is_refused(tmp_path, text, message):
    (tmp_path / "study.json").write_text(text)
    with pytest.raises(WmoccError, match=message):
        Folder(tmp_path).claim(IDENTITY)


def test_a_copied_or_remade_folder_gets_its_own_experiment(tmp_path):
    folder, copy = Folder(tmp_path / "a" / "study"), Folder(tmp_path / "b" / "study")
    folder.claim(IDENTITY)
    names = [folder.experiment(), folder.experiment()]
    shutil.copytree(folder.path, copy.path)
    shutil.rmtree(folder.path)
    folder.claim(IDENTITY)
    assert len({*names, folder.experiment(), copy.experiment()}) == 3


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
