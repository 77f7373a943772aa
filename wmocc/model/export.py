"""What scoring asks of a model: exported as ONNX graphs, or run by torch on a GPU."""

import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from wmocc.data.maps import FAIL
from wmocc.errors import WmoccError
from wmocc.model.autoencoder import Autoencoder, new_model
from wmocc.model.hardware import exact_float32, pick_device, usual_defaults
from wmocc.runtime import graphs
from wmocc.runtime.canvas import PAPER_SIDE, STRIDE
from wmocc.runtime.network import Network
from wmocc.settings import Settings


class Graph(nn.Module):
    """From sheets of any size, (B, 2, H, W) uint8, to the `graphs.OUTPUTS` of this name."""

    def __init__(self, model: Autoencoder, name: str) -> None:
        super().__init__()
        self.model, self.name = model, name

    def forward(self, sheets: Tensor) -> tuple[Tensor, ...]:
        height, width = sheets.shape[2:]
        if self.model.settings.backbone != "conv":
            return (self.model(F.interpolate(sheets.float(), PAPER_SIDE, mode="nearest-exact")),)
        right, below = ((side + STRIDE - 1) // STRIDE * STRIDE - side for side in (width, height))
        canvases = F.pad(sheets, (0, right, 0, below))
        if self.name == graphs.SCORE:
            return (self.model(canvases),)
        names, heat, embedding = self.model.describe(canvases)
        heat = heat.sigmoid() * (canvases[:, 0] == FAIL)
        return names, heat[:, :height, :width], F.normalize(embedding)


class OnGpu:
    """Stands in for a network's graphs."""

    def __init__(self, model: Autoencoder) -> None:
        try:
            self.model = model.to(pick_device("cuda"))
        except (torch.OutOfMemoryError, torch.AcceleratorError) as error:
            cause = str(error).partition("\n")[0][:80]
            raise WmoccError(
                f"The GPU cannot take the detector ({cause}). Give --device cpu."
            ) from None

    def __call__(self, name: str, sheets: np.ndarray) -> list[np.ndarray]:
        device = self.model.device
        with torch.no_grad(), exact_float32(device):
            outputs = Graph(self.model, name)(torch.tensor(sheets, device=device))
        return [each.cpu().numpy() for each in outputs]


def weights_of(model: Autoencoder) -> dict[str, np.ndarray]:
    return {name: values.cpu().numpy().copy() for name, values in model.state_dict().items()}


def model_of(network: Network) -> Autoencoder:
    """On the CPU."""
    model = new_model(network.settings.changed({"device": "cpu"}), network.names)
    model.load_state_dict({name: torch.tensor(a) for name, a in network.weights.items()})
    return model


@usual_defaults()
def exported(settings: Settings, name: str) -> bytes:
    """A graph that takes its weights as inputs, for `graphs.with_weights`. It takes seconds."""
    graph = Graph(new_model(settings.changed({"device": "cpu"})), name).requires_grad_(False)
    weights = {f"model.{key}": each.clone() for key, each in graph.model.state_dict().items()}

    class Open(nn.Module):
        def forward(self, sheets: Tensor, values: list[Tensor]) -> tuple[Tensor, ...]:
            return functional_call(graph, dict(zip(weights, values, strict=True)), (sheets,))

    free = torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            Open().eval(),
            (torch.ones(3, 2, 43, 51, dtype=torch.uint8), [*weights.values()]),
            input_names=[
                graphs.INPUT,
                *(key.replace("model.", graphs.WEIGHT, 1) for key in weights),
            ],
            output_names=graphs.OUTPUTS[name],
            dynamic_shapes=({0: free, 2: free, 3: free}, [None] * len(weights)),
            verbose=False,
        )
    assert program
    return _bare(program.model_proto)


def _bare(model: onnx.ModelProto) -> bytes:
    """Without the sizes that it was traced at, or the notes that name this machine's files."""
    body = model.graph
    body.ClearField("value_info")
    noted: list[Any] = [model, body, *body.node, *body.input, *body.output, *body.initializer]
    for each in noted:
        each.ClearField("metadata_props")
    sizes = {graphs.INPUT: ("wafers", 2, "rows", "columns"), "heat": ("wafers", "rows", "columns")}
    for each in (body.input[0], *body.output):
        tensor = each.type.tensor_type
        shape = sizes.get(each.name, ("wafers", None)[: len(tensor.shape.dim)])
        each.CopyFrom(onnx.helper.make_tensor_value_info(each.name, tensor.elem_type, shape))
    return model.SerializeToString()
