"""What each part of the model adds, and each defect family of the generator.

python -m benchmarks.ablation DATA [--families] [--final]

Every fit starts afresh, since the shipped detector has been trained with all the parts.
"""

from functools import partial

from benchmarks import common
from tests.support import cases, fits
from wmocc.settings import FAMILIES

PARTS = {
    "Everything": {},
    "No reconstruction": {"reconstruction_weight": 0},
    "No critic": {"adversarial_weight": 0},
    "N(0, I) in place of the DSVDD prior": {"prior": "normal"},
    "No relabelling": {"relabel": False},
    "No naming or heat maps": {"description_weight": 0},
    "No plain statistics": {"statistics": False},
    "No exposure": {"exposure_weight": 0},
    "No real normals": {"simulated_share": 1},
    "No simulated normals": {"simulated_share": 0},
}
LEFT_OUT = {
    f"No {' or '.join(names)}": {"families": [each for each in FAMILIES if each not in names]}
    for names in (*zip(FAMILIES), ("arc", "ring"), ("line", "shape", "stroke"))
}


def run(arguments, settings, seed):
    data = fits.sides(arguments.data, arguments.final)
    detector = fits.fitted(
        data.train, data.calibration, steps=arguments.steps, seed=seed, init="fresh", **settings
    )
    normals = data.judged.take(data.judged.is_normal).take(slice(500))
    return fits.judged(detector, data.judged) | cases.new_patterns(detector, normals)


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=2, help="for the parts; families get one")
    parser.add_argument("--families", action="store_true", help="also leave out each family")
    arguments = parser.parse_args()
    plan = [(name, settings, arguments.seeds) for name, settings in PARTS.items()]
    plan += [(name, settings, 1) for name, settings in LEFT_OUT.items() if arguments.families]
    calls = [partial(run, arguments, s, seed) for _, s, seeds in plan for seed in range(seeds)]
    results = iter(common.side_by_side(calls))
    judged = fits.sides(arguments.data, arguments.final).judged
    patterns = set(judged.label[judged.is_defective])
    rows = []
    for name, _, seeds in plan:
        runs = [next(results) for _ in range(seeds)]
        mean = common.mean_of(runs)
        worst = min(patterns, key=mean.get)
        f1 = ", ".join(f"{each['f1']:.3f}" for each in runs)
        rows.append(
            (
                name,
                f1,
                f"{mean['auroc']:.4f}",
                f"{worst} {mean[worst]:.3f}",
                f"{mean['reticle']:.2f}",
            )
        )
    header = ("Model", "F1 by seed", "AUROC", "Worst pattern's AUROC", "Reticle recall")
    common.print_table(header, rows)


if __name__ == "__main__":
    main()
