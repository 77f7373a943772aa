"""A folder holds one study, and resumes with what it recorded."""

import json

import pytest
import yaml

from study import manifest
from study.folder import Folder
from study.space import file
from tests.support.studies import tiny_space
from wmocc import WmoccError


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "study")


@pytest.fixture
def begin(tmp_path, folder):
    """Open the folder as the command does. Gives the space that it goes on with, and its notes."""

    def begin(name="tiny.yaml", data="a", seed=0, share=None, **changes):
        if name not in file.SHIPPED:
            (name := tmp_path / name).write_text(yaml.safe_dump(tiny_space(**changes)))
        notes = []
        space = manifest.space_for(folder, str(name), share, notes.append)
        manifest.claim(folder, space, {"wafers": data}, seed, manifest.Origin(str(name)))
        return space, notes

    return begin


def edit(folder, change):
    change(content := folder.read_manifest())
    folder.manifest.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"data": "b"}, "other data"),
        ({"seed": 1}, "--seed"),
        ({"share": 0.1}, "--defect-share"),
        ({"name": "paper"}, "another space"),
    ],
)
def test_a_folder_holds_one_study(begin, other, message):
    begin()
    with pytest.raises(WmoccError, match=message):
        begin(**other)


@pytest.mark.parametrize("name", file.SHIPPED)
def test_every_shipped_space_resumes_as_it_was(begin, name):
    assert begin(name)[0].record() == (resumed := begin(name))[0].record()
    assert resumed[1] == []


def test_a_shipped_space_is_free_to_improve(begin, folder):
    begin("prior")
    earlier = {"trials": 7, "start": {}, "search": {"nu": {"low": 0.1, "high": 0.2}}}
    edit(folder, lambda content: content["space"].update(earlier))
    space, [note] = begin("prior")
    assert (space.trials, list(space.search), space.search["nu"].high) == (7, ["nu"], 0.2)
    assert "differs in search" in note


def test_of_ones_own_file_only_trials_and_pruning_take_effect(begin):
    begin()
    space, [note] = begin(trials=9, pruning=False, finalists=1)
    assert (space.trials, space.pruning, space.finalists) == (9, None, 2)
    assert "differs in finalists" in note


def test_the_defect_share_overrides_the_spaces_and_is_recorded(begin):
    assert begin(share=0.05)[0].settings({}).defect_share == 0.05
    assert begin(share=0.05)[1] == []
    assert begin()[0].defect_share == 0.05
    with pytest.raises(WmoccError, match=r"--defect-share is 46\.4"):
        begin(share=46.4)


def test_recorded_defaults_hold_even_if_settings_have_come_and_gone(begin, folder):
    begin()
    edit(folder, lambda content: content.update(defaults={"weight_decay": 0.07, "gone": 1}))
    assert begin()[0].settings({}).weight_decay == 0.07


def test_a_study_does_not_go_on_with_another_split(begin, folder):
    begin()
    sizes = {"train": 8, "validation": 2, "test": 2}
    folder.summary.write_text(json.dumps({"data": sizes}))
    with pytest.raises(WmoccError, match="splits these wafers differently"):
        manifest.hold_split(folder, "a", sizes | {"test": 3})
    manifest.hold_split(folder, "a", sizes)
    with pytest.raises(WmoccError, match="splits these wafers differently"):
        manifest.hold_split(folder, "b", sizes)


def test_other_files_are_not_overwritten(begin, folder):
    folder.detector.mkdir(parents=True)
    with pytest.raises(WmoccError, match="in the way"):
        begin()


@pytest.mark.parametrize(("text", "message"), [('{"format": 9}', "format 9"), ("", "damaged")])
def test_an_unreadable_folder_is_refused(begin, folder, text, message):
    folder.path.mkdir()
    folder.manifest.write_text(text)
    with pytest.raises(WmoccError, match=message):
        begin()
