"""ONNX graphs: giving one a network's weights, and running it."""

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from wmocc.errors import WmoccError
from wmocc.settings import Settings

SCORE, DESCRIBE = "score", "describe"  # a network's graphs
INPUT = "sheets"
OUTPUTS = {SCORE: ["score"], DESCRIBE: ["names", "heat", "embedding"]}
WEIGHT = "weights."  # in a graph, before a weight's own name


def of(settings: Settings) -> tuple[str, ...]:
    return (SCORE, DESCRIBE) if settings.describes else (SCORE,)


def with_weights(graph: bytes, weights: Mapping[str, np.ndarray]) -> bytes:
    """The graph with these values, of any sizes, in place of each weight that it has or takes."""
    import onnx

    model = onnx.load_from_string(graph)
    body, names = model.graph, set()
    for tensors in (body.initializer, body.input):
        for each in [each for each in tensors if each.name.startswith(WEIGHT)]:
            names.add(each.name)
            tensors.remove(each)
    for name in sorted(names.intersection(each for node in body.node for each in node.input)):
        values = np.asarray(weights[name.removeprefix(WEIGHT)], np.float32)
        body.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model.SerializeToString()


def run(graph: bytes, sheets: np.ndarray) -> list[np.ndarray]:
    """The graph's outputs, worked out on the calling thread."""
    return session(graph).run(None, {INPUT: sheets})


@lru_cache(maxsize=6)
def session(graph: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import would begin to report to its maker
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that has imported it already
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    try:
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no other base
        raise WmoccError(
            f"ONNX Runtime cannot load the detector ({str(error)[:120]}). Copy it anew."
        ) from None
