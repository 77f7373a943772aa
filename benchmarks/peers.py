"""Run peers on our split. Each gets four configurations, and validation picks the best.

python -m benchmarks.peers DATA [--final]
"""

import time
from functools import partial

from benchmarks import common
from benchmarks.peer_models import PEERS
from tests.support import fits
from wmocc import evaluation
from wmocc.evaluation import metrics

TRAIN, CHOOSE_ON = 12_000, 2_500  # wafers


def run(name, arguments):
    data, (fit, options) = fits.sides(arguments.data, arguments.final), PEERS[name]

    def calibrated(score, wafers):
        scores = score(wafers)
        cut = metrics.best_f1(scores, wafers.is_defective, fits.DEFECT_SHARE)
        return fits.judge(scores, cut, wafers)["f1"], cut

    tried = [(fit(data.train.take(slice(TRAIN)), **option), option) for option in options]
    sample = data.calibration.take(slice(None, None, 1 + len(data.calibration) // CHOOSE_ON))
    score, option = max(tried, key=lambda each: calibrated(each[0], sample)[0])
    _, cut = calibrated(score, data.calibration)
    start = time.perf_counter()
    scores = score(data.judged)
    speed = len(scores) / (time.perf_counter() - start)
    found = evaluation.evaluate(data.judged, scores, cut, fits.DEFECT_SHARE)
    figures = (found.metrics["f1"], found.metrics["auroc"], found.same_grid_auroc)
    chosen = ", ".join(f"{key} {value}" for key, value in option.items())
    return name, chosen, *(f"{figure:.3f}" for figure in figures), f"{speed:,.0f}"


def main():
    arguments = common.parser(__doc__).parse_args()
    rows = common.side_by_side(partial(run, name, arguments) for name in reversed(PEERS))
    header = ("Peer", "Chosen", "F1", "AUROC", "Same-grid AUROC", "Maps a second, one core")
    common.print_table(header, rows)


if __name__ == "__main__":
    main()
