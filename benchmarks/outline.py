"""How much of a detector's result is the wafer's outline: score maps on which every die passes.

python -m benchmarks.outline DATA DETECTOR [--final]
"""

from dataclasses import replace

import wmocc
from benchmarks import common
from wmocc import threshold

if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("detector")
    given = parser.parse_args()
    data, detector = common.sides(given.data, given.final), wmocc.Detector.load(given.detector)
    calibration, judged = (
        detector.decision_function(replace(side, cells=side.cells.clip(max=1)))
        for side in (data.calibration, data.judged)
    )
    cut = threshold.best_f1(calibration, data.calibration.is_defective, common.DEFECT_SHARE)
    found = common.judge(judged, cut, data.judged)
    print(f"With no failing die: F1 {found['f1']:.3f}, AUROC {found['auroc']:.3f}")
