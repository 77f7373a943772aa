"""A simulated fab with bins, lots, dates, tools and probe sites, and problems planted in it.

It shares no code with the detector's generator. Each wafer's `extra["problem"]` names what was
planted on it, and is empty on a sound wafer.
"""

from dataclasses import dataclass, replace

import numpy as np

from wmocc import Wafers
from wmocc.data.columns import Plane

BINS = ("1", "3", "4", "8", "12", "20")  # the first passes
SHARES = (0.42, 0.27, 0.16, 0.10, 0.05)  # of ordinary failures
SITES = 6


@dataclass(frozen=True)
class Product:
    name: str
    rows: int
    columns: int
    loss: float  # the share of dies that ordinarily fail
    swing: float  # the spread of its logarithm between lots

    def grid(self):
        """Each cell's place down and across, from -1 to 1, and whether it is a die."""
        v, u = np.meshgrid(
            *(np.linspace(-1, 1, n + 2)[1:-1] for n in (self.rows, self.columns)), indexing="ij"
        )
        return v, u, u**2 + v**2 < 0.94


PRODUCTS = (
    Product("SENSOR", 58, 54, 0.016, 0.22),
    Product("DRIVER", 40, 37, 0.11, 0.12),
    Product("RAMP", 27, 29, 0.36, 0.07),
)


def _disc(v, u, centre, size):
    return np.hypot(v - centre[0], u - centre[1]) < size


def _track(v, u, rng):
    length, heading = rng.integers(6, 16), rng.uniform(0, np.pi)
    move = np.array([np.sin(heading), np.cos(heading)])
    start = np.array(v.shape) * rng.uniform(0.35, 0.65, 2)
    cells = (start + np.outer(np.arange(length) - length / 2, move / abs(move).max())).round()
    hit = np.zeros(v.shape)
    hit[tuple(cells.astype(int).T)] = 1
    return hit


def _plain(v, u, slot):
    shapes = _disc(v, u, (0, 0), 0.22), np.hypot(v, u) > 0.87, _disc(v, u, (0.1, 0.45), 0.24)
    return 0.75 * shapes[slot % 3]


# For each problem: from the place, the product's loss, the slot and random numbers, the chance that
# it fails each die, or None if it spares that wafer; and the bin, or None for any.
PROBLEMS = {
    "plain pattern": (
        lambda v, u, loss, slot, rng: _plain(v, u, slot) if slot % 5 < 3 else None,
        "8",
    ),
    "ring in one bin": (
        lambda v, u, loss, slot, rng: (0.08 + 0.6 * loss) * (abs(np.hypot(v, u) - 0.5) < 0.09),
        "20",
    ),
    "yield drop": (
        lambda v, u, loss, slot, rng: 0.06 + 0.7 * loss if slot % 3 == 0 else None,
        None,
    ),
    "odd slots": (lambda v, u, loss, slot, rng: 0.04 + 0.12 * loss if slot % 2 else None, "12"),
    "faint spot": (
        lambda v, u, loss, slot, rng: (0.025 + 0.4 * loss) * _disc(v, u, (0.35, -0.3), 0.28),
        "8",
    ),
    "scratch": (lambda v, u, loss, slot, rng: _track(v, u, rng) if slot % 4 else None, "3"),
    "weak site": (lambda v, u, loss, slot, rng: 0.3 * (np.arange(u.shape[1]) % SITES == 4), "4"),
    "excursion": (
        lambda v, u, loss, slot, rng: rng.uniform(0.55, 0.9) * _disc(v, u, (-0.6, -0.62), 0.33),
        "12",
    ),
}


def lot(product, name, problem="", seed=0, tested="all", day=0, count=25):
    """One lot. `tested` is "all", "top" for a prober that stops early, or "sample"."""
    rng = np.random.default_rng([seed, *name.encode()])
    v, u, on = product.grid()
    level = product.loss * rng.lognormal(0, product.swing)
    rim = 1 + 0.6 * np.hypot(v, u) ** 6
    planes, planted = [], []
    for slot in range(1, count + 1):
        chance = level * rng.lognormal(0, 0.06) * rim / rim[on].mean()
        any_bin = rng.choice(np.arange(2, len(BINS) + 1), on.shape, p=SHARES)
        bins = np.where(rng.random(on.shape) < chance, any_bin, 1)
        draw, bin = PROBLEMS.get(problem, (lambda *_: None, None))
        if (extra := draw(v, u, product.loss, slot, rng)) is not None:
            bins = np.where(
                rng.random(on.shape) < extra, BINS.index(bin) + 1 if bin else any_bin, bins
            )
        row, column = np.indices(on.shape)
        seen = {
            "all": True,
            "top": v < rng.uniform(0.25, 0.7),
            "sample": (row + 2 * column) % 3 == 0,
        }
        planes.append(bins * (on & seen[tested]))
        planted.append(problem if extra is not None else "")
    codes = np.array(planes, np.uint8)
    sites = (codes > 0) * (1 + np.arange(product.columns) % SITES).astype(np.uint8)
    start = np.datetime64("2026-03-02T06:00:00") + np.timedelta64(round(24 * day), "h")
    tools = {
        "etcher": "E9" if problem == "excursion" else f"E{rng.integers(1, 4)}",
        "tester": f"T{rng.integers(1, 3)}",
    }
    return Wafers.from_maps(
        codes.clip(max=2),
        planes={"bin": Plane(codes.ravel(), BINS), "site": Plane(sites.ravel(), tuple("012345"))},
        product=[product.name] * count,
        lot=[name] * count,
        wafer=[f"{slot:02}" for slot in range(1, count + 1)],
        time=[str(start + np.timedelta64(9 * slot, "m")) for slot in range(count)],
        corner=(-(product.rows // 2), -(product.columns // 2)),
        extra={k: [tool] * count for k, tool in tools.items()} | {"problem": planted},
    )


def lots(product, count, first=0, problem=""):
    return Wafers.concatenate([lot(product, f"L{first + n}", problem) for n in range(count)])


def history(seed=0, lots=16, products=PRODUCTS):
    """So many lots of each product, of which about a fifth have a problem."""
    problems = iter(["excursion", "odd slots", "faint spot", "excursion", "plain pattern"] * lots)
    return Wafers.concatenate(
        [
            lot(
                each,
                f"{each.name[0]}{n:03}",
                next(problems) if n % 5 == 2 else "",
                seed,
                day=3 * n + i,
            )
            for n in range(lots)
            for i, each in enumerate(products)
        ]
    )


def later(seed=0, products=PRODUCTS):
    """For each product, sound lots, a lot with each problem, and lots tested only in part."""
    plan = [("", "all")] * 4 + [(problem, "all") for problem in PROBLEMS]
    plan += [("plain pattern", "top"), ("plain pattern", "sample")]
    return Wafers.concatenate(
        [
            lot(each, f"{each.name[0]}{500 + n}", problem, seed, tested, day=60 + n + i / 3)
            for n, (problem, tested) in enumerate(plan)
            for i, each in enumerate(products)
        ]
    )


def is_bad(wafers):
    return wafers.extra["problem"] != ""


def labelled(wafers):
    return replace(
        wafers, label=np.where(is_bad(wafers), wafers.extra["problem"], "none").astype(object)
    )
