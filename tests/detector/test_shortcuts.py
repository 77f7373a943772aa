"""What is done for speed changes no result."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from wmocc import Detector, Wafers
from wmocc.settings import Settings
from wmocc.threads import map_ahead
from wmocc.training import dataset
from wmocc.training.optimiser import MUON_RATE, Optimiser, orthogonalised


@pytest.fixture
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


def test_threads_change_no_score_and_stay_as_the_caller_set_them(detector, wafers, four_threads):
    together = detector.decision_function(wafers)
    Detector(steps=2).fit(wafers.take(slice(30)))
    assert torch.get_num_threads() == 4
    assert list(map_ahead(lambda _: torch.get_num_threads(), [0])) == [4]  # and for new threads
    torch.set_num_threads(1)
    assert np.array_equal(together, detector.decision_function(wafers))


@given(st.integers(0, 30), st.integers(1, 4), st.integers(0, 4))
def test_working_ahead_keeps_the_order_and_holds_few_items(count, threads, ahead):
    items, found = iter(range(count)), []
    for result in map_ahead(str, items, threads, ahead):
        assert count - items.__length_hint__() <= len(found) + threads + ahead + 1
        found.append(result)
    assert found == list(map(str, range(count)))


def test_an_error_on_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_ahead(lambda number: 1 / number, [2, 1, 0, 1], threads=2))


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
