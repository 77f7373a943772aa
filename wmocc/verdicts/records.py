"""A scorer and its calibration as the record and arrays that `storage` keeps."""

from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np
import torch

from wmocc import storage
from wmocc.data.baselines import Baseline, Baselines, Layer
from wmocc.data.frames import Frame, Products
from wmocc.errors import WmoccError
from wmocc.model.autoencoder import Autoencoder, new_model
from wmocc.settings import ADAPTER, checked
from wmocc.verdicts.calibration import Calibration
from wmocc.verdicts.migrations import upgraded
from wmocc.verdicts.scorer import Scorer

MACHINE = {"device", "execution"}  # settings of one machine, which a saved detector leaves out

Arrays = dict[str, np.ndarray]


def to_files(scorer: Scorer, calibration: Calibration) -> dict[str, bytes]:
    model, fields = scorer.model, asdict(calibration)
    arrays = {f"network.{k}": v.cpu().numpy() for k, v in model.state_dict().items()}
    arrays["normals"] = fields.pop("normals")
    record = {
        "threshold": fields.pop("threshold"),
        "calibration": fields,
        "settings": ADAPTER.dump_python(model.settings, mode="json", exclude=MACHINE),
        "names": model.names,
        "allowances": {
            pattern: [[*check, times] for check, times in allowed.items()]
            for pattern, allowed in scorer.allowances.items()
        },
    }
    return storage.pack(record | _of_baselines(scorer.baselines, arrays), arrays)


def from_files(files: dict[str, bytes], device: str = "auto") -> tuple[Scorer, Calibration]:
    try:
        record, arrays = upgraded(*storage.unpack(files))
        model = new_model(checked(record["settings"] | {"device": "cpu"}), tuple(record["names"]))
        weights = {k[8:]: torch.tensor(a) for k, a in arrays.items() if k.startswith("network.")}
        model.load_state_dict(weights)
        known = Calibration(**record["calibration"], threshold=0, normals=arrays["normals"])
        calibration, baselines = known.at(record["threshold"]), _to_baselines(record, arrays)
        allowances = {
            pattern: {(kind, bin): times for kind, bin, times in allowed}
            for pattern, allowed in record["allowances"].items()
        }
    except WmoccError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise WmoccError(f"The detector's {storage.MANIFEST} is damaged. Copy it anew.") from error
    model = model.moved_to(device)
    return Scorer(model, describer_for(model), baselines, allowances), calibration


@cache
def builtin(device: str = "cpu") -> Scorer:
    """The detector that ships. It has seen no real wafer, so no hidden defect has taught it."""
    return from_files(storage.read(storage.BUILTIN), device)[0]


def describer_for(model: Autoencoder) -> Autoencoder:
    return model if model.settings.describes else builtin(model.settings.device).model


def _of_baselines(baselines: Baselines, arrays: Arrays) -> dict[str, Any]:
    """Their part of the record. Their arrays go into `arrays`."""
    products, entries = [], []
    for number, frame in enumerate(baselines.products.frames):
        arrays[f"dies.{number}"] = frame.dies
        corner = None if np.isnan(frame.corner).any() else frame.corner.tolist()
        place = {"corner": corner, "pitch": frame.pitch.tolist(), "axes": frame.axes}
        products.append({"name": frame.product} | place)
    for number, ((product, step), baseline) in enumerate(baselines.by_step.items()):
        layers = {bin: dict(vars(layer)) for bin, layer in baseline.layers.items()}
        arrays[f"rates.{number}"] = np.stack([layer.pop("rates") for layer in layers.values()])
        entries.append({"product": product, "step": step} | vars(baseline) | {"layers": layers})
    return {"products": products, "baselines": entries}


def _to_baselines(record: dict[str, Any], arrays: Arrays) -> Baselines:
    frames = [
        Frame(
            each["name"],
            arrays[f"dies.{number}"],
            np.array(each["corner"] or (np.nan, np.nan)),
            np.array(each["pitch"]),
            tuple(each["axes"]),
        )
        for number, each in enumerate(record["products"])
    ]
    by_step = {}
    for number, entry in enumerate(record["baselines"]):
        pairs = zip(entry.pop("layers").items(), arrays[f"rates.{number}"], strict=True)
        layers = {bin: Layer(rates, **fields) for (bin, fields), rates in pairs}
        key = entry.pop("product"), entry.pop("step")
        by_step[key] = Baseline(layers=layers, **entry)
    return Baselines(Products(frames), by_step)
