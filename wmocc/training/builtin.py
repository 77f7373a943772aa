"""Train the detector that ships, on simulated wafers alone: `make builtin`.

With `--graphs` it keeps the weights, and only exports them anew.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from wmocc import storage
from wmocc.model.autoencoder import Autoencoder, new_model
from wmocc.model.export import exported, model_of, weights_of
from wmocc.runtime import graphs
from wmocc.runtime.network import Network
from wmocc.settings import Settings
from wmocc.threads import keep_freed_memory
from wmocc.training.loop import Training
from wmocc.training.prepared import Prepared
from wmocc.verdicts import records, scale
from wmocc.verdicts.calibration import Calibration
from wmocc.verdicts.scorer import Scorer

SETTINGS = Settings(
    init="fresh", steps=24000, learning_rate=0.0038, weight_decay=0.05, nu=0.44, device="cpu"
)
# Where two names fit, people prefer some to others. Chosen on WM-811K's validation split.
LEANINGS = {
    "Center": 1,
    "Edge-Loc": 1.5,
    "Edge-Ring": -2,
    "Near-full": 1.5,
    "Random": 1,
    "Scratch": -1,
}
ODDS = 2.5  # its threshold, chosen there too: with no baselines it needs more than the default
FOLDER = Path(storage.__file__).with_name(storage.BUILTIN)


def trained(settings: Settings) -> Autoencoder:
    model = new_model(settings)
    for step, losses in Training(model, Prepared(settings.backbone)).run():
        print(f"Step {step:,}:", ", ".join(f"{name} {value:.3f}" for name, value in losses.items()))
    return model


def save(model: Autoencoder, folder: Path) -> None:
    """It has no real normals, so its threshold is fixed and promises no rate."""
    model.describer.leanings[:] = torch.tensor([LEANINGS.get(name, 0) for name in model.names])
    weights = weights_of(model)
    own = {name: graphs.with_weights(exported(SETTINGS, name), weights) for name in graphs.OUTPUTS}
    network = Network(model.settings, model.names, weights, own)
    threshold = float(scale.score(np.log(ODDS), model.settings.tilt))
    calibration = Calibration("unlabelled", threshold, threshold, np.empty(0), simulated=True)
    storage.write(folder, storage.pack(records.to_stored(Scorer(network, network), calibration)))


if __name__ == "__main__":
    keep_freed_memory()
    save(model_of(records.builtin()) if "--graphs" in sys.argv else trained(SETTINGS), FOLDER)
