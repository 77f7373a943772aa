"""How much of a detector's result is the wafer's outline: score maps on which every die passes.

python -m benchmarks.outline DATA DETECTOR [--final]
"""

from dataclasses import replace

import wmocc
from benchmarks import common
from tests.support import fits
from wmocc.evaluation import metrics

if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("detector")
    given = parser.parse_args()
    data, detector = fits.sides(given.data, given.final), wmocc.Detector.load(given.detector)
    calibration, judged = (
        detector.decision_function(replace(side, cells=side.cells.clip(max=1)))
        for side in (data.calibration, data.judged)
    )
    cut = metrics.best_f1(calibration, data.calibration.is_defective, fits.DEFECT_SHARE)
    found = fits.judge(judged, cut, data.judged)
    print(f"With no failing die: F1 {found['f1']:.3f} at best, AUROC {found['auroc']:.3f}.")
    own = fits.judge(judged, detector.threshold_, data.judged)
    print(f"At its own threshold it still flags {own['recall']:.1%} of the defective wafers.")
