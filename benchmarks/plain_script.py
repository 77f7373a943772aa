"""What one would write without wmocc: pandas, a resize and a linear autoencoder, file to CSV.

Its weights are untrained, which takes no less time. python benchmarks/plain_script.py DATA CSV
"""

import sys

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn

table = pd.read_parquet(sys.argv[1])
maps = [np.stack(rows) for rows in table["waferMap"]]
small = np.stack([np.asarray(Image.fromarray(m).resize((64, 64), Image.NEAREST)) for m in maps])
widths = [3 * 64 * 64, 256, 32, 256, 3 * 64 * 64]
layers = [part for i in range(4) for part in (nn.Linear(*widths[i : i + 2]), nn.ReLU())]
model, scores = nn.Sequential(*layers[:-1]), []
with torch.no_grad():
    for batch in torch.tensor(small).split(256):
        x = torch.stack([batch == value for value in range(3)], dim=1).float()
        scores.append((model(x.flatten(1)).view_as(x).softmax(dim=1) - x).abs().mean((1, 2, 3)))
pd.DataFrame(
    {
        "dies": [(m > 0).sum() for m in maps],
        "failing": [(m == 2).sum() for m in maps],
        "score": torch.cat(scores).numpy(),
    }
).to_csv(sys.argv[2], index=False)
