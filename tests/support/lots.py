"""Random lots with steps, sublots, retests and partial wafers, written in every format of dies."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from tests.support.writers import Log, disc

NAMES = ("product", "lot", "sublot", "wafer", "step")


@dataclass(frozen=True)
class Probing:
    """One pass over one wafer."""

    names: tuple  # as in NAMES
    seconds: int
    tester: str
    dies: dict  # {(x, y): bin}

    @property
    def time(self):
        return datetime.fromtimestamp(self.seconds, UTC).replace(tzinfo=None).isoformat()


def random_lots(seed):
    """The passes in the order of testing, and the wafers that they add up to."""
    rng, passes, wafers = np.random.default_rng(seed), [], []
    everyone = [(p, "L1", s, w, t) for p in "PQ" for s in "ab" for w in ("01", "2") for t in "CD"]
    for number in rng.choice(len(everyone), rng.integers(1, 6), replace=False):
        names = everyone[number]
        radius, shift = {"P": (4, 0), "Q": (6, 9)}[names[0]]
        places = [(x + shift, y - shift) for x, y in disc(radius)]
        places = places[: None if rng.random() < 0.6 else rng.integers(25, len(places))]
        bins = rng.choice([1, 2, 7, 11], len(places), p=[0.8, 0.1, 0.05, 0.05]).tolist()
        first = Probing(names, 1_790_000_020 + 7200 * len(wafers), f"T{rng.integers(3)}", {})
        passes.append(first := replace(first, dies=dict(zip(places, bins, strict=True))))
        again = {p: int(rng.choice([1, 3])) for p, bin in first.dies.items() if bin != 1}
        if again := again if rng.random() < 0.5 else {}:
            passes.append(replace(first, seconds=first.seconds + 600, dies=again))
        wafers.append(replace(first, dies=first.dies | again))
    return passes, wafers


def dies_of(wafers, row):
    """{(x, y): bin}, having checked that bin 1 is what passes."""
    (ys, xs), bins = wafers.coordinates(row), wafers.bins(row)
    assert np.array_equal(wafers[row], np.where(bins == "", 0, np.where(bins == "1", 1, 2)))
    number = {name: int(name, 10 if name.isdigit() else 36) for name in bins[wafers[row] > 0]}
    return {(xs[x], ys[y]): number[bins[y, x]] for y, x in np.argwhere(wafers[row])}


def die_table(passes):
    rows = [
        (*each.names, each.time, each.tester, x, y, bin)
        for each in passes
        for (x, y), bin in each.dies.items()
    ]
    return pd.DataFrame(rows, columns=[*NAMES, "time", "NODE_NAM", "x", "y", "bin"])


def write_log(passes, path):
    log = None
    for each in passes:
        product, lot, sublot, wafer, step = each.names
        names = {"lot": lot, "product": product, "sublot": sublot, "step": step}
        log = (log.close().lot if log else Log)(**names, tester=each.tester)
        log.start(wafer, time=each.seconds).dies(each.dies).end(count=len(each.dies))
    log.save(path)


def write_names_above(passes, path):
    text = ""
    for each in passes:
        names = [*zip(NAMES, each.names, strict=True), ("Date", each.time)]
        text += "".join(f"{key}: {value}\n" for key, value in names)
        text += f"NODE_NAM: {each.tester}\nX,Y,Bin\n"
        text += "".join(f"{x},{y},{bin}\n" for (x, y), bin in each.dies.items())
    path.write_text(text)


WRITERS = {
    "dies.csv": lambda passes, path: die_table(passes).to_csv(path, index=False),
    "dies.parquet": lambda passes, path: die_table(passes).to_parquet(path),
    "dies.pkl": lambda passes, path: die_table(passes).to_pickle(path),
    "dies.xlsx": lambda passes, path: die_table(passes).to_excel(path),
    "above.csv": write_names_above,
    "log.stdf": write_log,
}
