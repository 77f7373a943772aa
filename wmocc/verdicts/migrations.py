"""Bring a saved detector of an earlier format up to the present one, in memory."""

from typing import Any

import numpy as np

from wmocc.data.baselines import ALL

Parts = tuple[dict[str, Any], dict[str, np.ndarray]]  # the record and the arrays


def upgraded(record: dict[str, Any], arrays: dict[str, np.ndarray]) -> Parts:
    """Format 2 differs from 3 only in having no graphs, which follow from the weights."""
    return _from_1(record, arrays) if record["format_version"] == 1 else (record, arrays)


def _from_1(record: dict[str, Any], arrays: dict[str, np.ndarray]) -> Parts:
    """Format 1 had a network alone, which was shown each product's signature as passing dies."""
    old, new = record["calibration"], {"normals": arrays.pop("normals.real")}
    del arrays["normals.simulated"]
    if record["settings"]["backbone"] == "conv":  # it is now told the baseline's rate too
        arrays["encoder.head.weight"] = np.pad(arrays["encoder.head.weight"], ((0, 0), (0, 1)))
    new |= {f"network.{name}": values for name, values in arrays.items()}

    products: list[dict[str, Any]] = []
    baselines = []
    for number, each in enumerate(record["signatures"]):
        new[f"rates.{number}"] = rates = np.zeros((1, *each["grid"]), np.float32)
        rates.flat[each["dies"]] = 1
        layers = {ALL: {"level": 0, "spread": 0}}
        entry = {"wafers": 0, "lots": 0, "layers": layers, "is_mask": True}
        baselines.append(entry | {"product": len(products), "step": ""})
        # A second frame, with no baseline, keeps a grid that products shared from standing for one.
        for name in [each["product"]] + [f"{each['product']}\0"] * (not each["alone"]):
            new[f"dies.{len(products)}"] = np.ones(each["grid"], bool)
            products.append({"name": name, "corner": None, "pitch": (1, 1), "axes": ("", "")})

    kept = {k: old[k] for k in ("rule", "target_false_alarms", "defect_share", "validation")}
    without = {
        "statistics": False,
        "description_weight": 0,
        "init": "fresh",
        "learn_defects": False,
    }
    return record | {
        "calibration": kept | {"chosen": old["threshold"], "simulated": record["simulated"]},
        "settings": record["settings"] | without,
        "names": (),
        "allowances": {},
        "products": products,
        "baselines": baselines,
    }, new
