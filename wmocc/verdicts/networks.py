"""From a model's weights to a network that runs.

Exporting a graph takes torch and several seconds, so weights go into one that exists if they can.
The shipped detector's graphs serve every model that is built as it is, whatever its sizes.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from wmocc import storage
from wmocc.lazy import require
from wmocc.runtime import graphs
from wmocc.runtime.network import Network
from wmocc.settings import Settings


def network_of(
    settings: Settings, names: tuple[str, ...], weights: Mapping[str, np.ndarray]
) -> Network:
    built = {graphs.SCORE: _as_scored(settings), graphs.DESCRIBE: Settings()}
    filled = {
        name: graphs.with_weights(_graph(built[name], name), weights)
        for name in graphs.of(settings)
    }
    return Network(settings, names, weights, filled)


def on_device(network: Network, device: str) -> Network:
    """Only `cuda` takes a GPU: starting one takes longer than scoring most inputs does."""
    if device != "cuda":
        return network
    require("train", "Scoring on a GPU")
    from wmocc.model.export import OnGpu, model_of

    return replace(network, on_gpu=OnGpu(model_of(network)))


def _as_scored(settings: Settings) -> Settings:
    """The defaults, but for the settings that change how a score is worked out."""
    names = ["backbone", "scoring"]
    if not (settings.reconstruction_weight or settings.exposure_weight):  # it has no biases
        names += ["reconstruction_weight", "exposure_weight"]
    if settings.scoring == "loss":
        terms = "reconstruction", "adversarial", "hypersphere", "exposure"
        names += ["nu", *(f"{term}_weight" for term in terms)]
    return Settings(**{name: getattr(settings, name) for name in names})


@cache
def _graph(settings: Settings, name: str) -> bytes:
    if settings == Settings():
        return storage.unpack(storage.read(storage.BUILTIN)).graphs[name]
    require("train", "This detector has no ONNX graph yet, and `wmocc upgrade`")
    from wmocc.model.export import exported

    return exported(settings, name)
