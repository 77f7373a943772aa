"""Measure the detector, with default settings, on what a fab really has.

python -m benchmarks.trust DATA [--mixed MixedWM38.npz] [--final]
"""

from functools import partial
from pathlib import Path

from benchmarks import common
from tests.support import cases, fits, patterns

CASES = ("defaults", "dirty_labels", "no_labels", "few_normals", "unseen_grids", "signatures")


def run(case, arguments, seed):
    extra = {"mixed": arguments.mixed} if case == "defaults" else {}
    return getattr(cases, case)(fits.sides(arguments.data, arguments.final), seed, **extra)


def rows(data, defaults, dirty_labels, no_labels, few_normals, unseen_grids, signatures):
    base = defaults
    quality = "F1 {f1:.3f}, AUROC {auroc:.4f}".format
    by_pattern = sorted(set(data.judged.label[data.judged.is_defective]), key=base.get)
    normals = data.judged.is_normal.sum()

    def listed(names):
        return ", ".join(f"{name.replace('_', ' ')} {base[name]:.3f}" for name in names)

    yield "Defaults", "F1 0.965, AUROC 0.995", quality(**base)
    yield "AUROC by pattern", "0.99 each", listed(by_pattern)
    yield "Time to fit", "6 minutes on two cores", f"{base['seconds']:.0f} s on one core"
    yield "Normals weighted evenly over grids", "F1 0.95", f"F1 {base['even f1']:.3f}"
    if "mixed auroc" in base:
        yield "MixedWM38, not refitted", "AUROC 0.999", f"AUROC {base['mixed auroc']:.4f}"
    lost = base["auroc"] - dirty_labels["auroc"]
    yield "5% of the normals are defective", "AUROC within 0.003", f"{lost:.4f} lower"
    alarms = f", {no_labels['false_alarms']:.1%} false alarms"
    yield "No labels, 14.8% defective", "F1 0.95, AUROC 0.993", quality(**no_labels) + alarms
    for rate in (0.01, 0.05):
        error = 1.96 * (2 * rate * (1 - rate) / normals) ** 0.5  # both sides are samples
        yield (
            f"{rate:.0%} false alarms asked for",
            f"Within {error:.2%}",
            f"{base[f'asked {rate}']:.2%}",
        )
    yield "200 normals to train on", "F1 0.95", quality(**few_normals)
    seen = f"F1 {unseen_grids['f1']:.3f}, against {base['seen f1']:.3f} when seen"
    yield "Half of the grids held out", "F1 within 0.015", seen
    for kind in ("cluster", "row"):
        alarms, elsewhere, recall = (
            signatures[f"{kind} {n}"] for n in ("alarms", "elsewhere", "recall")
        )
        yield (
            f"A signature {kind}: false alarms; caught elsewhere; recall",
            "Under 6%; 0.90; 0.85",
            f"{alarms:.1%}; {elsewhere:.3f}; {recall:.3f}",
        )
    yield "Fab patterns", "Recall 0.90", listed(each.__name__ for each in patterns.FAB)
    for name, shapes in {"seen": patterns.SEEN, "unseen": patterns.UNSEEN}.items():
        yield f"Invented shapes, {name}", "Recall 0.90", listed(each.__name__ for each in shapes)
    for side in (8, 300):
        caught = [name for name in (f"{side} blob", f"{side} scratch") if name in base]
        recalls = ", ".join(f"{name.split()[1]} recall {base[name]:.2f}" for name in caught)
        yield (
            f"{side} x {side} dies",
            "Sensible",
            f"{base[f'{side} alarms']:.1%} false alarms, {recalls}",
        )


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--mixed", type=Path, help="MixedWM38, or part of it")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    results = iter(common.side_by_side(partial(run, c, arguments, s) for c in CASES for s in seeds))
    means = {case: common.mean_of([next(results) for _ in seeds]) for case in CASES}
    data = fits.sides(arguments.data, arguments.final)
    common.print_table(("Case", "Target", "Measured"), rows(data, **means))


if __name__ == "__main__":
    main()
