"""Damage small files of every format at random, and check that each is read or refused cleanly.

    python -m benchmarks.fuzz [--seconds 120] [--seed 0] [--only NAME...] [--keep FOLDER]

`--seconds` is the CPU time for each format. A fault is a traceback, a message of over two lines or
with raw bytes, a read that takes over 10 seconds, or one that asks for over 4 GiB of memory.
"""

import argparse
import gzip
import io
import logging
import random
import re
import resource
import signal
import sys
import tarfile
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tests.support import map_writers
from tests.support.lots import WRITERS, die_table, random_lots
from tests.support.writers import Log, disc
from wmocc import WmoccError
from wmocc.io import read, write_parquet

HANG_SECONDS, MEMORY = 10, 4 << 30
SPLINTERS = [
    *(b"\n", b"\r", b"\0", b'"', b",", b";", b":", b"=", b" ", b"\t", b"<", b">", b"-", b".", b"#"),
    *(b"0", b"-1", b"1e9", b"1e999", b"nan", b"32767", b"9" * 30, b"\xff\xff", "²".encode()),
]


class Hang(BaseException):
    pass


def seeds(folder: Path) -> dict[str, list[bytes]]:
    """Sound files of each format."""

    def saved(write) -> bytes:
        write(path := folder / "seed.xlsx")
        return path.read_bytes()

    passes, wafer = random_lots(2)[0][:3], map_writers.sample()
    tables = {name: saved(lambda p, w=write: w(passes, p)) for name, write in WRITERS.items()}
    found = {name: [write(wafer)] for name, write in map_writers.MAP_WRITERS.items()}
    found["e142"].append(map_writers.e142(wafer, by_place=True))
    found["klarf"].append(map_writers.klarf(wafer, images=True))
    for blank, gap in [(".", " "), (" ", ""), ("", ","), ("0", ","), (" ", " ")]:
        rows = map_writers.drawn(wafer, lambda bin: str(min(bin, 2)), blank, gap)
        found["text_map"].append("\n".join(rows).encode())
    found["text_map"].append(found["text_map"][0] * 2)
    twice = die_table(passes * 2).assign(test_name="a", temp=25)
    found["table"] = [tables["dies.csv"], tables["above.csv"], twice.to_csv().encode()]
    found["table"].append(b'map,label\n"[[0, 1], [2, 1]]",none\n"[[1 2]\n [1 1]]",Loc\n')
    log = Log().layout().sites(1, 0).start("w", group=1).dies(disc(3)).die(0, 0, 0, 21, part="1")
    found["stdf"] = [tables["log.stdf"], bytes(log.end().summary(1, b"P").close().data)]
    found["workbook"] = [tables["dies.xlsx"]]

    (folder / "dies").write_bytes(tables["dies.csv"])
    wafers = read(folder / "dies")
    frame = pd.DataFrame({"waferMap": list(wafers), "lotName": wafers.lot.astype(str)})
    found["parquet"] = [tables["dies.parquet"], saved(lambda path: write_parquet(wafers, path))]
    found["pickle"] = [tables["dies.pkl"], saved(lambda path: frame.to_pickle(path, protocol=2))]
    found["numpy"], found["picture"], found["archive"] = [], [], [gzip.compress(tables["dies.csv"])]
    for array in (wafers[0], frame.to_records()):
        np.save(file := io.BytesIO(), array)
        found["numpy"].append(file.getvalue())
    Image.fromarray(wafers[0] * 127).save(file := io.BytesIO(), "PNG")
    found["picture"].append(file.getvalue())
    with tarfile.open(folder / "tar", "w") as tar, zipfile.ZipFile(folder / "zip", "w") as zipped:
        tar.add(folder / "dies", "dies")
        zipped.write(folder / "dies", "dies")
    found["archive"] += [(folder / name).read_bytes() for name in ("tar", "zip")]
    return found


def damaged(content: bytes, rng: random.Random) -> bytes:
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        start = int(len(data) * rng.random() ** rng.choice([1, 3]))  # headers matter most
        span = slice(start, start + rng.choice([0, 1, 1, 2, 8, 80, 800]))
        number = re.compile(rb"\d+").search(data, start)
        match rng.randrange(7):
            case 0:
                data[span] = rng.randbytes(len(data[span]))
            case 1:
                data[span] = rng.choice([b"\0", b"\xff"]) * len(data[span])
            case 2:
                data[span] = rng.choice(SPLINTERS) * rng.choice([0, 1, 1, 1, 300])
            case 3:
                data[span] *= rng.choice([2, 3, 50])
            case 4 if number:
                data[number.start() : number.end()] = rng.choice(SPLINTERS)
            case 5 if rng.random() < 0.3:
                del data[start:]
            case _ if data:
                data[start] ^= 1 << rng.randrange(8)
    return bytes(data)


def outcome(path: Path, skip_broken: bool) -> str:
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        read(path, skip_broken=skip_broken)
    except WmoccError as error:
        message = str(error)
        clean = len(message.split("\n")) <= 2 and not re.search(r"\bb'\\x|[\ud800-\udfff]", message)
        return "refused" if clean else f"message: {message[len(str(path)) :][:40]!a}"
    except (Exception, Hang) as error:
        ours = [f for f in traceback.extract_tb(error.__traceback__) if "wmocc" in f.filename]
        return f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--keep", type=Path, help="save a file for each kind of fault here")
    args = parser.parse_args()

    def hang(*_: object) -> None:
        raise Hang

    signal.signal(signal.SIGPROF, hang)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    logging.disable()
    faults: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch:
        found, path = seeds(Path(scratch)), Path(scratch, "damaged")
        warnings.simplefilter("error", RuntimeWarning)
        for name in args.only or found:
            rng, counts = random.Random(args.seed), {"read": 0, "refused": 0, "faults": 0}
            end = time.process_time() + args.seconds
            while time.process_time() < end:
                path.write_bytes(damaged(rng.choice(found[name]), rng))
                result = outcome(path, rng.random() < 0.1)
                counts[result if result in counts else "faults"] += 1
                if result not in counts and result not in faults:
                    faults.add(result)
                    print(f"Fault {len(faults)}, in {name}: {result}", flush=True)
                    if args.keep:
                        args.keep.mkdir(parents=True, exist_ok=True)
                        (args.keep / str(len(faults))).write_bytes(path.read_bytes())
            print(name, counts, flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"Peak memory {peak * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f} GB")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
