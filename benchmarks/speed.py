"""Time every interface, beside the stock recipe where there is one. Use an idle machine.

python -m benchmarks.speed DATA [--only PART ...]
"""

import argparse
import tempfile
from itertools import chain
from pathlib import Path

from benchmarks import common, gpu, scoring_speed, shortcuts, study_speed

PARTS = {
    part.__name__: part
    for part in (
        gpu.gpu,
        study_speed.time_to_goal,
        study_speed.trials_an_hour,
        study_speed.default_study,
        study_speed.driver,
        scoring_speed.fit,
        scoring_speed.python,
        scoring_speed.commands,
        scoring_speed.start_up,
        shortcuts.shortcuts,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="labelled WM-811K wafers")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts = (PARTS[name](given.data.resolve(), Path(scratch)) for name in given.only)
        common.print_table(common.HEADER, chain.from_iterable(parts))
