from dataclasses import replace

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

from wmocc import Detector, TrainingFailed
from wmocc.data.split import split
from wmocc.model.autoencoder import new_model
from wmocc.model.backbones import Planes
from wmocc.model.export import model_of
from wmocc.model.hardware import gpu_problem
from wmocc.runtime.canvas import padded
from wmocc.settings import Settings
from wmocc.training import cuda_graph
from wmocc.training.dataset import prepare
from wmocc.training.fitting import first_model
from wmocc.training.loop import Training
from wmocc.verdicts import records

PAPER = {"backbone": "linear", "exposure_weight": 0, "scoring": "loss", "width": 16}
DSVDD = PAPER | {"reconstruction_weight": 0, "adversarial_weight": 0, "scoring": "boundary"}
AAE = PAPER | {"prior": "normal", "hypersphere_weight": 0}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")


@pytest.fixture(scope="module")
def prepared(wafers):
    parts = split(wafers)
    return {name: prepare(parts.train, parts.validation, name) for name in ("conv", "linear")}


def training(prepared, **params):
    settings = Settings(device="cpu", **params)
    return Training(new_model(settings), prepared[settings.backbone])


def checks(prepared, **params):
    seen, detector = [], Detector(**params)
    return detector.fit_prepared(prepared[detector.backbone], seen.append), seen


@pytest.mark.parametrize(
    ("params", "terms"),
    [
        ({}, {"reconstruction", "adversarial", "critic", "hypersphere", "exposure", "description"}),
        (PAPER, {"reconstruction", "adversarial", "critic", "hypersphere"}),
        (AAE, {"reconstruction", "adversarial", "critic"}),
        (DSVDD, {"hypersphere"}),
    ],
)
def test_each_model_learns_with_its_own_terms(prepared, params, terms):
    _, seen = checks(prepared, steps=80, **params)
    assert [check.step for check in seen] == list(range(10, 81, 10))
    assert set(seen[-1].losses) == terms
    main = "reconstruction" if "reconstruction" in terms else "hypersphere"
    assert seen[-1].losses[main] < seen[0].losses[main]


def test_dsvdd_has_no_bias_and_leaves_a_share_nu_outside(prepared, wafers):
    detector, _ = checks(prepared, steps=40, nu=0.25, threshold_rule="zero", **DSVDD)
    assert not [name for name in detector.scorer_.network.weights if "bias" in name]
    assert detector.threshold_ == 0
    assert detector.predict(split(wafers).train).mean() == pytest.approx(0.25, abs=0.01)


def test_the_decoder_gives_each_cell_a_distribution(prepared):
    run = training(prepared, **PAPER)
    rebuilt = run.model.decoder(torch.randn(2, run.settings.latent_dim))
    target = run.model.decoder.target(*Planes.of(next(run.batches).sheets)[:2])
    assert rebuilt.shape == (2, 3, 64, 64)
    assert torch.allclose(rebuilt.sum(dim=1), torch.ones(()))
    assert set(target.unique().tolist()) == {0, 1} and (target.sum(dim=1) == 1).all()


@pytest.mark.parametrize(("term", "moved"), [("critic", "critic"), ("adversarial", "encoder")])
def test_each_player_moves_only_itself(prepared, term, moved):
    run = training(prepared)
    run.model.losses(next(run.batches), torch.ones(()))[term].backward()
    parts = {n.split(".")[0] for n, p in run.model.named_parameters() if p.grad is not None}
    assert parts & {"critic", "encoder"} == {moved}


@pytest.mark.parametrize("change", [{"sigma_scale": 2}, {"relabel": False}, {"prior": "normal"}])
def test_the_prior_settings_reach_the_critic(prepared, change):
    runs = training(prepared), training(prepared, **change)
    before, after = (run.model.losses(next(run.batches), torch.ones(())) for run in runs)
    assert before["critic"] != after["critic"]
    assert before["hypersphere"] == after["hypersphere"]


def test_a_seed_reproduces_a_run_whether_or_not_it_is_watched(prepared):
    watched, _ = checks(prepared, steps=20, seed=1, device="cpu")
    same, other = (
        Detector(steps=20, seed=s, device="cpu").fit_prepared(prepared["conv"]) for s in (1, 2)
    )
    assert np.array_equal(watched.calibration_.normals, same.calibration_.normals)
    assert not np.array_equal(same.calibration_.normals, other.calibration_.normals)


def test_divergence_is_a_failure(prepared):
    with pytest.raises(TrainingFailed, match="diverged"):
        checks(prepared, steps=40, learning_rate=1e9)


def test_collapse_is_a_failure(prepared):
    detector = Detector(steps=200, learning_rate=0.1, weight_decay=9, **DSVDD)
    with pytest.raises(TrainingFailed, match="collapsed"):
        detector.fit_prepared(prepared["linear"])
    assert not hasattr(detector, "scorer_")


@pytest.mark.parametrize("params", [{}, PAPER])
@pytest.mark.parametrize(
    ("device", "way"),
    [
        ("cpu", "graph"),
        *(pytest.param("cuda", w, marks=needs_gpu) for w in ("auto", "graph", "compiled")),
    ],
)
def test_the_graph_path_agrees_with_the_eager_one(prepared, params, device, way):
    eager, graph = (
        checks(prepared, steps=40, device=device, execution=execution, **params)[1]
        for execution in ("eager", way)
    )
    for ours, theirs in zip(graph, eager, strict=True):
        assert ours.losses == pytest.approx(theirs.losses, rel=0 if device == "cpu" else 0.1)


@pytest.mark.filterwarnings("ignore:Dynamo detected a call")
@pytest.mark.parametrize("params", [{}, PAPER])
def test_the_losses_compile_as_one_graph(prepared, params):
    run = training(prepared, **params)
    arguments = next(run.batches), torch.ones(())
    traced = torch.compile(run.model.losses, fullgraph=True, backend="eager", dynamic=False)
    torch.testing.assert_close(traced(*arguments), run.model.losses(*arguments))


@pytest.mark.parametrize("params", [{}, PAPER])
def test_a_step_reads_nothing_back_from_the_device(prepared, params):
    """A CUDA graph cannot hold such a read, and tensors without data refuse it."""
    run = training(prepared, **params)
    batch = next(run.batches)
    expected = run.step(batch)
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        assert run.step(type(batch)(*map(mode.from_tensor, batch))).keys() == expected.keys()


def _without_moving(step, buffers):
    terms = step(buffers)
    return lambda: terms


def _refused(step, buffers):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(
    ("capture", "said"), [(_without_moving, "differ"), (_refused, "not permitted")]
)
def test_a_graph_that_fails_its_check_gives_way_to_eager_steps(
    prepared, monkeypatch, capture, said
):
    monkeypatch.setattr(cuda_graph, "capture", capture)
    eager, run = training(prepared), training(prepared, execution="graph")
    replay = run._stepper()
    with pytest.raises(RuntimeError, match=said):
        replay(next(training(prepared).batches))
    replay.optional = True
    for _ in range(3):
        assert replay(next(run.batches)) == eager.step(next(eager.batches))
    assert said in replay.problem


def test_each_fit_of_a_worker_is_compiled(prepared, monkeypatch):
    graphs, real = [], torch.compile

    def counting(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda f, **options: real(f, backend=counting, **options))
    monkeypatch.setattr(torch._dynamo.config, "recompile_limit", 1)
    for latent_dim in (4, 5):
        run = training(prepared, execution="compiled", latent_dim=latent_dim, **DSVDD)
        run.step(next(run.batches))
    assert len(graphs) == 2


@pytest.mark.parametrize(
    ("available", "error", "words"),
    [
        (False, None, "update NVIDIA's driver"),
        (True, "no kernel image is available", "earlier CUDA"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_named(monkeypatch, available, error, words):
    def first_kernel(*_, **__):
        raise RuntimeError(error)

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75"])
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla V100")
    monkeypatch.setattr(torch, "ones", first_kernel)
    assert words in gpu_problem.__wrapped__()


def test_a_wafer_has_the_same_evidence_on_any_canvas():
    y, x = np.indices((22, 22))
    cells = (np.hypot(y - 10.5, x - 10.5) < 11) * (1 + (x % 7 == 0))
    sheet, encoder = (
        np.stack([cells, 0 * cells]).astype(np.uint8)[None],
        new_model(Settings(device="cpu")).encoder,
    )
    scored, trained = (
        encoder(Planes.of(torch.tensor(padded(sheet, side, side)))).inner[2] for side in (24, 32)
    )
    torch.testing.assert_close(scored, trained)


@pytest.mark.parametrize("latent_dim", [16, 64])
def test_a_fit_starts_from_the_shipped_detector_at_any_latent_size(prepared, latent_dim):
    sheets = torch.tensor(prepared["conv"].ordinary.stacks[0][1])
    shipped, settings = model_of(records.builtin()), Settings(latent_dim=latent_dim, device="cpu")
    expected = shipped(sheets).detach()
    warm, fresh = (
        first_model(each, shipped.names)(sheets)
        for each in (settings, replace(settings, init="fresh"))
    )
    assert (warm - expected).abs().max() < 0.2 < (fresh - expected).abs().max()
