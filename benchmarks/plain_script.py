"""What one would write without wmocc, from file to CSV: pandas, a resize and a model.

The model is a linear autoencoder, whose weights are untrained, which takes no less time. Or it is
a pickled PyOD detector, given the failing dies at 32 x 32 and blurred, as suits it best.

python benchmarks/plain_script.py DATA CSV [PYOD_PICKLE]
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn


def resized(maps, side):
    images = (Image.fromarray(each).resize((side, side), Image.NEAREST) for each in maps)
    return torch.tensor(np.stack([np.asarray(image) for image in images]))


@torch.no_grad()
def linear_scores(maps):
    widths = [3 * 64 * 64, 256, 32, 256, 3 * 64 * 64]
    layers = [part for i in range(4) for part in (nn.Linear(*widths[i : i + 2]), nn.ReLU())]
    model, scores = nn.Sequential(*layers[:-1]), []
    for batch in resized(maps, 64).split(256):
        x = torch.stack([batch == value for value in range(3)], dim=1).float()
        scores.append((model(x.flatten(1)).view_as(x).softmax(dim=1) - x).abs().mean((1, 2, 3)))
    return torch.cat(scores).numpy()


def pyod_scores(maps, path):
    blurred = nn.functional.avg_pool2d((resized(maps, 32) == 2).float(), 5, stride=1, padding=2)
    return pickle.loads(Path(path).read_bytes()).decision_function(blurred.flatten(1).numpy())


data, csv, *peer = sys.argv[1:]
maps = [np.stack(rows) for rows in pd.read_parquet(data)["waferMap"]]
pd.DataFrame(
    {
        "dies": [(m > 0).sum() for m in maps],
        "failing": [(m == 2).sum() for m in maps],
        "score": pyod_scores(maps, *peer) if peer else linear_scores(maps),
    }
).to_csv(csv, index=False)
