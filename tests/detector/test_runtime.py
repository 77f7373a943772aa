"""The ONNX graphs give what the torch model does, and other programs can call them."""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.support import ROOT, patterns
from wmocc import Detector, WmoccError, storage
from wmocc.model import export
from wmocc.model.autoencoder import new_model
from wmocc.runtime import canvas, graphs
from wmocc.settings import Settings
from wmocc.verdicts import networks, records

SIZES = [(1, 1), (3, 70), (9, 12), (32, 32), (41, 27), (131, 150)]
BARE = {"reconstruction_weight": 0, "exposure_weight": 0}
MODELS = {
    "ours": {},
    "other sizes": {"width": 6, "latent_dim": 3},
    "by its loss": {"scoring": "loss", "width": 4, "nu": 0.2},
    "the paper's": {"backbone": "linear", "exposure_weight": 0, "scoring": "loss"},
    "with no biases": {"backbone": "linear", "scoring": "boundary", "adversarial_weight": 0} | BARE,
}


def sheets(height, width, count=3):
    rng = np.random.default_rng(height)
    cells = rng.choice(3, (count, height, width), p=[0.1, 0.8, 0.1])
    cells[:, 0, 0] = 1
    codes = rng.integers(1, 200, cells.shape) * (cells > 0) * (np.arange(count) % 2)[:, None, None]
    return np.stack([cells, codes], axis=1).astype(np.uint8)


@pytest.mark.parametrize("name", MODELS)
def test_graphs_agree_with_torch_on_maps_of_any_size(name):
    """If this fails for our model after a change to its definition, run `make graphs`."""
    model = new_model(Settings(device="cpu", **MODELS[name]), ("A", "B", "C"))
    model.centre.normal_(generator=torch.Generator().manual_seed(0))
    model.radius.fill_(0.7)
    network = networks.network_of(model.settings, model.names, export.weights_of(model))
    for size in SIZES:
        raw = sheets(*size)
        with torch.no_grad():
            laid = torch.tensor(canvas.for_scoring(raw, model.settings.backbone))
            assert network.run(graphs.SCORE, raw)[0] == pytest.approx(model(laid).numpy(), rel=1e-4)
            for graph in network.graphs:
                expected = export.Graph(model, graph)(torch.tensor(raw))
                for ours, theirs in zip(network.run(graph, raw), expected, strict=True):
                    assert ours == pytest.approx(theirs.numpy(), abs=1e-4, rel=1e-4)


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif("not torch.cuda.is_available()"))],
)
def test_the_way_that_a_gpu_scores_gives_the_same_verdicts(
    detector_folder, wafers, monkeypatch, device
):
    monkeypatch.setattr(export, "pick_device", lambda _: torch.device(device))
    some = wafers.take(slice(300))
    ours, theirs = (Detector.load(detector_folder, way).verdicts(some) for way in ("auto", "cuda"))
    assert ours.score == pytest.approx(theirs.score, rel=1e-3) and ours.defective.any()
    assert ours.pattern.tolist() == theirs.pattern.tolist()


def test_a_saved_detector_scores_its_held_out_wafers_as_its_calibration_did(wafers, tmp_path):
    normals = wafers.take(wafers.is_normal).take(slice(400))
    Detector(steps=10).fit(normals).save(tmp_path)
    detector = Detector.load(tmp_path)
    gaps = np.abs(detector.decision_function(normals) - detector.calibration_.normals[:, None])
    assert len(gaps) >= 40 and gaps.min(axis=1).max() < 1e-6


def test_the_manuals_program_calls_the_network(detector, detector_folder):
    manual = (ROOT / "docs/detector.md").read_text()
    [program] = [p for p in re.findall(r"```python\n(.*?)```", manual, re.S) if "onnxruntime" in p]
    command = [sys.executable, "-c", program + "import sys; assert 'wmocc' not in sys.modules"]
    done = subprocess.run(command, cwd=detector_folder.parent, capture_output=True, text=True)
    cells = eval(re.findall(r"cells = (.*?)  #", program)[0]).astype(np.uint8)
    [expected] = detector.scorer_.network.run(graphs.SCORE, np.stack([cells, 0 * cells])[None])
    assert float(done.stdout or "nan") == pytest.approx(expected[0], rel=1e-5), done.stderr


def test_graphs_name_no_file_of_the_machine_that_made_them():
    assert not any(b".py" in graph for graph in records.builtin().graphs.values())
    assert sum(map(len, storage.read(storage.BUILTIN).values())) < 1_000_000


def test_a_detector_can_go_to_another_process(detector):
    some = patterns.plain(5, 20)
    scores = detector.decision_function(some)
    assert np.array_equal(pickle.loads(pickle.dumps(detector)).decision_function(some), scores)


def test_a_damaged_graph_is_named(detector_folder, tmp_path):
    shutil.copytree(detector_folder, tmp_path, dirs_exist_ok=True)
    [graph] = tmp_path.glob("score-*.onnx")
    graph.write_bytes(graph.read_bytes()[:-9])
    with pytest.raises(WmoccError, match=f"{graph.name} is missing or damaged"):
        Detector.load(tmp_path)

    stored = records.to_stored(*records.from_files(storage.read(detector_folder)))
    storage.write(tmp_path, storage.pack(stored._replace(graphs=stored.graphs | {"score": b"?"})))
    with pytest.raises(WmoccError, match="cannot load the detector"):
        Detector.load(tmp_path).predict(patterns.plain(1, 20))


def test_upgrading_adds_graphs_and_changes_no_score(tmp_path):
    shutil.copytree(Path(__file__).with_name("stored") / "version-2", tmp_path / "old")
    before, some = Detector.load(tmp_path / "old"), patterns.plain(5, 30)
    subprocess.run(
        [Path(sys.executable).with_name("wmocc"), "upgrade", tmp_path / "old"], check=True
    )
    after, record = (
        Detector.load(tmp_path / "old"),
        json.loads((tmp_path / "old/detector.json").read_text()),
    )
    assert record["graphs"].keys() == {"score", "describe"}
    assert np.array_equal(before.decision_function(some), after.decision_function(some))
    assert (before.fingerprint(), before.threshold_) == (after.fingerprint(), after.threshold_)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_onnx_runtime_reports_to_nobody(tmp_path):
    """Left to itself it stores an id for the machine in the home folder, and sends events."""
    (home := tmp_path / "home").mkdir()
    program = "import wmocc; wmocc.Detector.load('builtin').predict([[[1, 2], [1, 1]]])"
    trace = ["strace", "-f", "-qq", "-e", "trace=connect,sendto", "-o", tmp_path / "trace"]
    clean = {"HOME": str(home), "PATH": os.environ["PATH"]}
    subprocess.run([*trace, sys.executable, "-c", program], env=clean, check=True)
    assert "AF_INET" not in (tmp_path / "trace").read_text() and not any(home.iterdir())
