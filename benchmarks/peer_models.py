"""Other people's detectors, each as `fit(train) -> score(wafers)`. Needs the `peers` extra."""

import numpy as np
import torch
from torch.nn import functional as F

from wmocc.runtime import canvas


def resized(wafers, side):
    maps = np.empty((len(wafers), side, side), np.uint8)
    for rows, stack in wafers.trimmed_stacks():
        maps[rows] = canvas.resized(stack, side, side)
    return maps


def flat(wafers, side, blur):
    """A row for each wafer: its failing dies, smoothed so that clusters stand out from noise."""
    failing = torch.tensor(resized(wafers, side) == 2).float()
    return F.avg_pool2d(failing, blur, stride=1, padding=blur // 2).flatten(1).numpy()


def _pyod(model, train, side, blur):
    model.fit(flat(train, side, blur))
    return lambda wafers: np.ravel(model.decision_function(flat(wafers, side, blur)))


def isolation_forest(train, side, blur):
    from pyod.models.iforest import IForest

    return _pyod(IForest(200, max_samples=min(1024, len(train)), random_state=0), train, side, blur)


def new_autoencoder():
    from pyod.models.auto_encoder import AutoEncoder

    return AutoEncoder(
        hidden_neuron_list=[128, 32], epoch_num=10, batch_size=128, preprocessing=False, verbose=0
    )


def autoencoder(train, side, blur):
    return _pyod(new_autoencoder(), train, side, blur)


def deep_svdd(train, side, blur):
    from pyod.models.deep_svdd import DeepSVDD

    torch.manual_seed(0)
    model = DeepSVDD(side * side, epochs=10, batch_size=128, random_state=0, verbose=0)
    return _pyod(model, train, side, blur)


def patchcore(train, side, stages, bank_wafers=600, bank_size=2000):
    """Roth et al. 2022 on ImageNet's ResNet-18: the worst patch's distance to a coreset."""
    from transformers import ResNetModel

    network = ResNetModel.from_pretrained("microsoft/resnet-18").eval()

    @torch.no_grad()
    def patches(maps):
        image = (torch.tensor(maps).float()[:, None].expand(-1, 3, -1, -1) / 2 - 0.45) / 0.225
        x, layers = network.embedder(image.contiguous(memory_format=torch.channels_last)), []
        for stage in network.encoder.stages[: stages[-1]]:
            layers.append(x := stage(x))
        layers = [F.avg_pool2d(layers[stage - 1], 3, stride=1, padding=1) for stage in stages]
        layers = [F.interpolate(layer, layers[0].shape[2:], mode="bilinear") for layer in layers]
        return torch.cat(layers, dim=1).flatten(2).mT  # (B, patches, C)

    def batches(wafers):
        return map(patches, np.array_split(resized(wafers, side), -(-len(wafers) // 32)))

    bank = _coreset(torch.cat([*batches(train.take(slice(bank_wafers)))]).flatten(0, 1), bank_size)
    return lambda wafers: np.concatenate(
        [torch.cdist(batch, bank[None]).amin(dim=2).amax(dim=1) for batch in batches(wafers)]
    )


def _coreset(points, size):
    """Greedy k-centre selection, in a random projection."""
    projected = points @ torch.randn(
        points.shape[1], 48, generator=torch.Generator().manual_seed(0)
    )
    norms, nearest, chosen = projected.square().sum(dim=1), torch.tensor(torch.inf), [0]
    while len(chosen) < size:
        last = chosen[-1]
        nearest = torch.minimum(nearest, norms - 2 * projected @ projected[last] + norms[last])
        chosen.append(int(nearest.argmax()))
    return points[chosen]


FLAT = [{"side": side, "blur": blur} for side, blur in ((32, 1), (32, 3), (32, 5), (64, 1))]
PEERS = {
    "PyOD IsolationForest": (isolation_forest, FLAT),
    "PyOD AutoEncoder": (autoencoder, FLAT),
    "PyOD DeepSVDD": (deep_svdd, FLAT),
    "PatchCore": (
        patchcore,
        [{"side": side, "stages": stages} for side in (64, 128) for stages in ((2, 3), (3,))],
    ),
}
