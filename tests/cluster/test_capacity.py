"""What a trial asks for, given what Ray says of its nodes."""

import json

import pytest

from study.execution.placement import Placement
from study.trials.events import Started
from wmocc import WmoccError

GB = 2**30


def pretend(monkeypatch, resources):
    monkeypatch.setattr("ray.nodes", lambda: [{"NodeID": "a", "Alive": 1, "Resources": resources}])


@pytest.mark.parametrize(
    ("kind", "gpus", "trial", "at_most"),
    [
        ({"CPU": 48, "GPU": 4}, None, {"CPU": 1, "GPU": 0.5}, 24),
        ({"CPU": 48, "GPU": 4}, 0.3, {"CPU": 1, "GPU": 0.3}, 36),
        ({"CPU": 8}, None, {"CPU": 1}, 24),
        ({"CPU": 8}, 1, None, 0),
        ({}, 1, {"CPU": 1, "GPU": 1}, 0),  # machines on premises, which have yet to join
    ],
)
def test_nodes_that_the_autoscaler_can_add_count(tmp_path, monkeypatch, kind, gpus, trial, at_most):
    kinds = {"worker": {"resources": kind, "max_workers": 5}}
    launched = {"max_workers": 3, "available_node_types": kinds}
    (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(launched))
    monkeypatch.setenv("HOME", str(tmp_path))
    pretend(monkeypatch, {"CPU": 2})
    placement = Placement(1, gpus, joined=True)
    if trial is None:
        with pytest.raises(WmoccError, match="No node has room"):
            placement.check()
    else:
        assert (placement.check().trial, placement.check().at_most) == (trial, at_most)


@pytest.mark.parametrize(
    ("node", "problem", "memory", "at_once"),
    [
        ({"CPU": 16, "GPU": 1}, None, 80 * GB, 8),
        ({"CPU": 16, "GPU": 1}, None, int(5.8 * GB), 3),
        ({"CPU": 12, "GPU": 2}, None, 24 * GB, 12),
        ({"CPU": 16, "GPU": 1, "memory": 7 * GB}, None, 24 * GB, 3),
        ({"CPU": 1, "GPU": 4}, None, 24 * GB, 1),
        ({"CPU": 24, "GPU": 1}, "Its driver is too old.", 0, 24),
    ],
)
def test_a_gpu_holds_what_its_cores_and_memory_allow(monkeypatch, node, problem, memory, at_once):
    pretend(monkeypatch, node)
    placement = Placement(1, None, joined=False)
    placement.learn(Started("a", "host", ["0"], problem, memory))
    assert placement.capacity().now == at_once


@pytest.mark.parametrize(("chip", "is_gpu"), [("M1", False), ("M3-Pro", False), ("M60", True)])
def test_apple_silicon_is_not_taken_for_cuda(monkeypatch, chip, is_gpu):
    pretend(monkeypatch, {"CPU": 10, "GPU": 1, f"accelerator_type:{chip}": 1})
    capacity = Placement(1, None, joined=False).capacity()
    assert ("GPU" in capacity.trial, capacity.now) == ((True, 2) if is_gpu else (False, 10))
