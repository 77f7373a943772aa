"""Kill a real study at random moments, and check that nothing is lost or doubled.

Run it from the checkout, as `python -m benchmarks.kills`. A kill takes the driver alone or every
process, and falls at start-up, among the trials, in retraining or among the finalists. When a study
ends, it is checked against all that it had finished before each kill, and another begins.
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from study.trials.journal import RETRAIN
from study.trials.records import ENDED
from tests.support.studies import TINY, Study, family, finish, kill, tiny_space
from wmocc.io.formats.parquet import write_parquet
from wmocc.synthesis import simulate

TRIALS = 40
SPACE = tiny_space(
    trials=TRIALS, finalists=3, fixed=TINY | {"steps": 16}, retrain={"steps": 24, "seeds": 2}
)


def phase(study: Study, began: float) -> str:
    retrainings = study.trials(stage=RETRAIN)
    if retrainings and all(each.state in ENDED for each in retrainings):
        return "finalists"
    attempts = [each.attempt for each in study.trials() + retrainings if each.attempt]
    if not any(attempt.time > began for attempt in attempts):
        return "start-up"
    return "retraining" if retrainings else "trials"


def kill_once(study: Study, chance: random.Random, longest: float) -> str | None:
    """Where the kill fell, or None if the study ended first."""
    began, process = time.time(), study.start()
    if chance.random() < 0.8:  # or nearly all would fall at start-up
        while phase(study, began) == "start-up" and process.poll() is None:
            time.sleep(0.1)
    time.sleep(chance.uniform(0, longest))
    if process.poll() is not None:
        finish(process)
        return None
    everyone = family(process)
    kill(everyone if chance.random() < 0.5 else everyone[:1])
    return phase(study, began)


def measure(kills: int, seed: int, longest: float, scratch: Path) -> None:
    write_parquet(simulate(300), data := scratch / "wafers.parquet")
    chance, fell, studies = random.Random(seed), Counter[str](), 0
    while fell.total() < kills:
        studies += 1
        study, kept, retrained = Study(scratch, SPACE, data, f"study{studies}"), [], []
        while fell.total() < kills and (where := kill_once(study, chance, longest)):
            fell[where] += 1
            kept += study.ended()
            retrained += study.trials(*ENDED, stage=RETRAIN)
            print(f"Kill {fell.total()}: {where}, {len(study.ended())} trials ended", flush=True)
            if study.folder.summary.exists():
                break
        study.run()
        study.assert_whole(TRIALS, kept)
        again = study.trials(stage=RETRAIN)
        assert len(again) == 8 and all(again[each.number] == each for each in retrained)
    print(f"{kills} kills in {studies} studies, {dict(fell)}: nothing lost or doubled")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--longest", type=float, default=10, help="seconds before a kill, at most")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.kills, arguments.seed, arguments.longest, Path(scratch))
