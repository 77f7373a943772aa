"""A scorer and its calibration as the record and arrays that `storage` keeps."""

from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from wmocc import storage
from wmocc.data.baselines import Baseline, Baselines, Layer
from wmocc.data.frames import Frame, Products
from wmocc.errors import WmoccError
from wmocc.runtime.graphs import DESCRIBE
from wmocc.runtime.network import Network
from wmocc.settings import ADAPTER, checked
from wmocc.verdicts.calibration import Calibration
from wmocc.verdicts.checks import Allowances
from wmocc.verdicts.migrations import upgraded
from wmocc.verdicts.networks import network_of, on_device
from wmocc.verdicts.scorer import LEANINGS, Scorer

JUDGE = "judge"
MACHINE = {"device", "execution"}  # settings of one machine, which a saved detector leaves out

Arrays = dict[str, np.ndarray]


def to_stored(scorer: Scorer, calibration: Calibration) -> storage.Stored:
    network, fields = scorer.network, asdict(calibration)
    arrays = {f"network.{name}": values for name, values in network.weights.items()}
    arrays["normals"] = fields.pop("normals")
    record = {
        "threshold": fields.pop("threshold"),
        "calibration": fields,
        "settings": ADAPTER.dump_python(network.settings, mode="json", exclude=MACHINE),
        "names": network.names,
        "allowances": {
            pattern: [[*check, times] for check, times in allowed.items()]
            for pattern, allowed in scorer.allowances.items()
        },
    }
    graphs = dict(network.graphs)
    if judge := scorer.judge:  # kept, since a later release may ship another
        record[JUDGE] = dict(zip(judge.names, judge.weights[LEANINGS].tolist(), strict=True))
        graphs[JUDGE] = judge.graphs[DESCRIBE]
    return storage.Stored(record | _of_baselines(scorer.baselines, arrays), arrays, graphs)


def from_files(files: dict[str, bytes], device: str = "auto") -> tuple[Scorer, Calibration]:
    try:
        stored = storage.unpack(files)
        record, arrays = upgraded(stored.record, stored.arrays)
        settings, names = checked(record["settings"] | {"device": device}), tuple(record["names"])
        weights = {k[8:]: each for k, each in arrays.items() if k.startswith("network.")}
        graphs, judge = dict(stored.graphs), None
        if leanings := record.get(JUDGE):
            own = {LEANINGS: np.array([*leanings.values()], np.float32)}
            judge = Network(settings, tuple(leanings), own, {DESCRIBE: graphs.pop(JUDGE)})
        if graphs:
            network = Network(settings, names, weights, graphs)
        else:
            network = network_of(settings, names, weights)
        if not network.fits_its_settings():
            raise ValueError(settings)
        known = Calibration(**record["calibration"], threshold=0, normals=arrays["normals"])
        calibration, baselines = known.at(record["threshold"]), _to_baselines(record, arrays)
        allowances = {
            pattern: {(kind, bin): times for kind, bin, times in allowed}
            for pattern, allowed in record["allowances"].items()
        }
    except WmoccError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise WmoccError(f"The detector's {storage.MANIFEST} is damaged. Copy it anew.") from error
    return scorer_of(on_device(network, device), baselines, allowances, judge), calibration


@cache
def builtin() -> Network:
    """The network that ships. It has seen no real wafer, so no hidden defect has taught it."""
    return from_files(storage.read(storage.BUILTIN))[0].network


def scorer_of(
    network: Network, baselines: Baselines, allowances: Allowances, judge: Network | None
) -> Scorer:
    describer = network if network.settings.describes else builtin()
    return Scorer(network, describer, baselines, allowances, judge)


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
