"""What is done for speed changes no result."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from operator import truediv
from unittest.mock import patch

import numpy as np
import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support import fab
from wmocc import Detector, Wafers, WmoccError
from wmocc.data.columns import Plane
from wmocc.settings import Settings
from wmocc.threads import cores, on_all_cores
from wmocc.training import dataset
from wmocc.training.optimiser import MUON_RATE, Optimiser, orthogonalised


@pytest.fixture
def four_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


def test_threads_change_no_score_and_stay_as_the_caller_set_them(
    detector, wafers, four_threads, monkeypatch
):
    monkeypatch.setattr("wmocc.detector.PIECE_CELLS", 1 << 19)
    together = detector.decision_function(wafers)
    Detector(steps=2).fit(wafers.take(slice(30)))
    assert torch.get_num_threads() == 4
    assert list(on_all_cores(lambda _: cores(), range(4))) == [1] * 4
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert np.array_equal(together, detector.decision_function(wafers))


@given(st.integers(0, 30), st.integers(1, 4), st.integers(0, 4))
def test_working_ahead_keeps_the_order_and_holds_few_items(count, threads, ahead):
    items, found = iter(range(count)), []
    with patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
        for result in on_all_cores(str, items, ahead):
            assert count - items.__length_hint__() <= len(found) + threads * (1 + ahead) + 2
            found.append(result)
    assert found == list(map(str, range(count)))


@pytest.mark.parametrize("apart", [False, True])
def test_a_workers_error_reaches_the_caller(four_threads, apart):
    with pytest.raises(ZeroDivisionError):
        list(on_all_cores(partial(truediv, 1), [2, 1, 0, 1], apart=apart))


def test_worker_processes_give_the_same_verdicts_and_looks(detector, wafers, monkeypatch):
    pieces, seen = [wafers.take(slice(n, n + 200)) for n in (0, 200, 400)], ({}, {})
    alone = detector.verdicts_in(pieces, seen[0].__setitem__)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    apart = detector.verdicts_in(pieces, seen[1].__setitem__, apart=True)
    assert all(map(np.array_equal, vars(alone).values(), vars(apart).values()))
    assert sorted(seen[1]) == np.flatnonzero(alone.defective).tolist() and max(seen[1]) > 400
    assert all(np.array_equal(seen[0][row].heat, look.heat) for row, look in seen[1].items())


def test_lots_get_the_same_verdicts_from_workers_and_a_bin_at_a_time(monkeypatch):
    wafers, detector = fab.later(products=fab.PRODUCTS[2:]), Detector.load("builtin")
    verdicts = detector.verdicts(wafers)

    def judged(apart):
        lots = detector.lots(wafers, verdicts, apart)
        return [replace(lot, score=round(lot.score, 3), rows=lot.rows.tolist()) for lot in lots]

    usual = judged(False)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr("wmocc.verdicts.lots.JOB_CELLS", 50_000)
    monkeypatch.setattr("wmocc.verdicts.scan.BATCH_CELLS", 1)
    assert judged(True) == usual == judged(False)
    assert {"", "pattern", "site"} <= {lot.reason for lot in usual}


def test_a_killed_worker_is_named_and_a_killed_parent_leaves_no_worker(four_threads):
    with pytest.raises(WmoccError, match="worker was killed"):
        list(on_all_cores(os._exit, [1, 1], apart=True))
    program = "import time; from wmocc.threads import on_all_cores as each; "
    program += "[print(flush=True) for _ in each(time.sleep, [0, 0, 0, 0, 99, 99], apart=True)]"
    parent = subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE)
    parent.stdout.readline()
    workers = psutil.Process(parent.pid).children()
    parent.kill()
    assert len(workers) > 1 and parent.communicate(timeout=60)  # they hold its output open


@pytest.mark.parametrize("backbone", ["conv", "linear"])
def test_heat_maps_keep_their_order_and_their_margins(wafers, backbone):
    maps = list(wafers.take(wafers.is_defective))[::20]
    detector = Detector(steps=20, width=4, backbone=backbone).fit(maps)
    detector.threshold_ = 1e-6
    margins = ((3, 0), (1, 5))
    heats = detector.explain([np.pad(each, margins) for each in maps])
    assert np.mean([heat.max() for heat in heats]) > 0.5
    for each, heat in zip(maps, heats, strict=True):
        [alone] = detector.explain([each])
        assert not alone[each == 0].any()
        assert np.abs(heat - np.pad(alone, margins)).mean() < 0.01


def test_a_large_history_is_thinned_by_whole_lots_and_keeps_its_rare_products(monkeypatch):
    monkeypatch.setattr(dataset, "MOST_CELLS", 4 * 530)
    product = np.repeat(["common", "rare"], [2000, 30])
    wafers = Wafers.from_maps(
        np.ones((2030, 2, 2), int), product=product, lot=np.arange(2030) // 25
    )
    kept = wafers.take(dataset._wanted(wafers))
    assert Counter(kept.product) == {"common": 500, "rare": 30} and len(set(kept.lot)) == 22


def test_filters_moved_together_move_as_each_would_alone():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(4, 6, 4), torch.nn.Conv2d(6, 12, 3))
    settings = Settings(weight_decay=0)
    model(torch.randn(20, 4, 9, 9)).square().sum().backward()
    before = [conv.weight.detach().clone() for conv in model]
    Optimiser(model, settings, half=False).step()
    for conv, old in zip(model, before, strict=True):
        alone = orthogonalised(conv.weight.grad.flatten(1)[None], torch.float32).view_as(old)
        assert torch.allclose(
            old - conv.weight, MUON_RATE * settings.learning_rate * alone, atol=1e-5
        )


def test_known_scores_change_no_look(detector, wafers):
    scores = detector.decision_function(some := wafers.take(slice(120)))
    for rows in (scores <= detector.threshold_, scores > 0):
        ours, theirs = (detector.looks(some.take(rows), each) for each in (scores[rows], None))
        assert all(np.allclose(a.heat, b.heat) for a, b in zip(ours, theirs, strict=True))
        assert [(a.names, a.place) for a in ours] == [(b.names, b.place) for b in theirs]


@given(st.lists(st.sampled_from([0, 1, 3, 200, 300]), min_size=1, max_size=4), st.integers(0, 99))
def test_wafers_that_are_joined_keep_their_bins(sizes, seed):
    rng, parts = np.random.default_rng(seed), []
    for size in sizes:
        names = tuple(map(str, rng.permutation(400)[:size]))
        planes = {"bin": Plane(rng.integers(size + 1, size=12), names)} if size else {}
        parts.append(Wafers.from_maps(np.ones((2, 2, 3), int), planes=planes).take(slice(1, 2)))
    whole = Wafers.concatenate(parts)
    assert all(np.array_equal(whole.bins(row), part.bins(0)) for row, part in enumerate(parts))
