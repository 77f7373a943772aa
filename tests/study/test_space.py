import subprocess
import sys

import pytest

from study.space import file
from study.space.schema import Space
from tests.support import ROOT
from wmocc import WmoccError
from wmocc.settings import Settings

SEARCH = "search: {nu: {low: 0.1, high: 0.9}}\n"
WEIGHTS = ["reconstruction_weight", "adversarial_weight", "hypersphere_weight", "exposure_weight"]


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "space.yaml").write_text(text)
        return file.load(str(tmp_path / "space.yaml"))

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SEARCH + "trails: 3", "'trails'. The nearest is 'trials'"),
        (SEARCH + "trials: 0", "trials is 0"),
        (SEARCH + "trials: yes", "trials is True"),
        (SEARCH + "steps: 5", "under fixed or search"),
        (SEARCH + "sampler: grid", "'tpe' or 'random'"),
        (SEARCH + "pruning: {reduction: 2}", "nearest is 'reduction_factor'"),
        (SEARCH + "retrain: 3", "steps, seeds"),
        (SEARCH + "defect_share: 46.4", "defect_share is 46.4"),
        (SEARCH + "fixed: {stepz: 5}", "nearest is 'steps'"),
        (SEARCH + "fixed: {nu: 0.5}", "nu is both fixed and searched"),
        (SEARCH + "fixed: {seed: 1}", "with --seed"),
        (SEARCH + "fixed: {split_seed: 1}", "at the top"),
        (SEARCH + "start: {nu: 0.95}", "start.nu"),
        (SEARCH + SEARCH, "line 2: search appears twice"),
        (SEARCH + "configs: {a: {}}", "either search"),
        ("trials: 3", "either search"),
        ("search: {sigma_scal: {low: 1, high: 2}}", "nearest is 'sigma_scale'"),
        ("search: {nu: {low: 0.1, hihg: 2}}", "'search.nu.hihg'. The nearest is 'high'"),
        ("search: {nu: {low: 0.1, high: 2}}", "nu is 2.*less than or equal to 1"),
        ("search: {nu: {low: 0.9, high: 0.1}}", "search.nu: low .* must be below"),
        ("search: {nu: {low: 0.1}}", "search.nu needs"),
        ("search: {nu: {choices: []}}", "search.nu needs"),
        ("search: {nu: [0.1, 0.2]}", "search.nu is .* low, high"),
        ("search: {nu: {low: 0.1, high: 1, choices: [1]}}", "either choices"),
        ("search: {weight_decay: {low: 0, high: 1, log: true}}", "low must be above 0"),
        ("search: {latent_dim: {low: 1.5, high: 8}}", "latent_dim is 1.5"),
        ("search: {backbone: {low: conv, high: linear}}", "Give numbers"),
        ("search: {backbone: {choices: [conv, cnn]}}", "backbone is 'cnn'"),
        ("search: {families: {choices: [[blob], [line]]}}", "under configs"),
        (
            "search: {hypersphere_weight: {choices: [0, 1]},"
            " reconstruction_weight: {choices: [0, 1]}}",
            "Nothing to learn",
        ),
        ("configs: {a: {nu: 7}}", "config 'a': nu is 7"),
        ("configs: {a: {}}\npruning: true", "Remove pruning"),
        ("search: {nu: ", "line 1"),
        ("search: !!python/object/apply:os.getcwd []", "line 1"),
        ("", "not a search space"),
    ],
)
def test_a_mistake_is_named_in_one_line(load, text, message):
    with pytest.raises(WmoccError, match=message) as error:
        load(text)
    assert "\n" not in str(error.value)


def test_ranges_take_the_type_of_their_setting(load):
    space = load("search: {sigma_scale: {low: 1, high: 2}, learning_rate: {low: 1e-4, high: 1e-2}}")
    assert isinstance(space.search["sigma_scale"].low, float)
    assert space.search["learning_rate"].low == 0.0001  # YAML itself reads 1e-4 as text


def test_pruning_is_a_switch_too(load):
    assert load(SEARCH + "pruning: false").pruning is None
    assert load(SEARCH + "pruning: true").pruning == load(SEARCH).pruning is not None


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        (SEARCH + "fixed: {steps: 5}", Settings.steps),
        (SEARCH + "fixed: {steps: 5}\nretrain: {seeds: 2}", Settings.steps),
        (SEARCH + "fixed: {steps: 5}\nretrain: {steps: 9}", 9),
        (SEARCH + "fixed: {steps: 5}\nretrain: false", None),
        (SEARCH + "fixed: {steps: 1000000}", None),
        ("search: {steps: {low: 5, high: 9}}", None),
        ("fixed: {steps: 5}\nconfigs: {a: {}}", None),
    ],
)
def test_finalists_train_as_long_as_fit_unless_the_space_says_otherwise(load, text, steps):
    assert load(text).retrain.steps == steps


def test_shipped_spaces_are_what_they_claim():
    spaces = {name: file.load(name) for name in ("prior", "paper", "table3", "large")}
    assert {space.defect_share for space in spaces.values()} == {0.464}
    assert {"nu", "sigma_scale", "latent_dim", *WEIGHTS} <= spaces["prior"].search.keys()
    assert all(min(spaces["prior"].search[name].extremes) > 0 for name in WEIGHTS)
    for name in ("paper", "table3"):
        assert spaces[name].values("backbone") == {"linear"}
        assert spaces[name].values("exposure_weight") == {0}
        assert spaces[name].split_by == "wafer"
    assert (spaces["table3"].trials, spaces["table3"].finalists) == (5, 5)
    assert spaces["table3"].pruning is None
    assert spaces["large"].pruning.first_check >= spaces["prior"].pruning.first_check


def test_every_key_is_documented():
    page = (ROOT / "docs" / "search-spaces.md").read_text()
    assert [name for name in Space.model_fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize(("options", "status"), [(["--help"], 0), (["--space", "pirior"], 1)])
def test_help_and_mistakes_wait_for_no_heavy_library(tmp_path, options, status):
    command = [sys.executable, "-X", "importtime", "-m", "study.search", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == status
    assert not imported & {"ray", "torch", "mlflow", "optuna", "numpy", "pyarrow"}
    assert not list(tmp_path.iterdir())


def test_the_laptop_space_starts_from_the_detectors_defaults():
    space = file.load("prior")
    assert space.start == {name: getattr(Settings, name) for name in space.search}
