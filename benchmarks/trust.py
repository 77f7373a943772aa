"""Measure the detector, with default settings, on what a fab really has.

python -m benchmarks.trust DATA [--mixed MixedWM38.npz] [--second-fab FILE] [--final]
"""

from functools import partial
from pathlib import Path

from benchmarks import common, fabs
from tests.support import cases, fits, patterns

CASES = (
    *("defaults", "taught", "relabelled", "builtin"),
    *("dirty_labels", "no_labels", "few_normals", "unseen_grids", "signatures"),
)


def run(case, arguments, seed):
    extra = {"mixed": arguments.mixed} if case in ("defaults", "builtin") else {}
    return getattr(cases, case)(fits.sides(arguments.data, arguments.final), seed, **extra)


def quality(found):
    titles = {
        "builtin": "`builtin`, at its own threshold",
        "defaults": "Fitted one-class",
        "taught": "Fitted on labelled defects too",
        "relabelled": "The same, with Edge-Ring and Edge-Loc relabelled normal",
    }
    for case, title in titles.items():
        yield title, *(f"{found[case][key]:.3f}" for key in ("f1", "even f1", "auroc"))


def names(found):
    titles = {
        "named": "Flagged defects whose first name is their label",
        "macro f1": "Macro-F1 of that name",
        "alike": "The five most similar wafers have the same label",
        "mixed f1": "MixedWM38: mean F1 over its patterns",
    }
    for key, title in titles.items():
        yield (
            title,
            *(f"{found[c][key]:.3f}" if key in found[c] else "" for c in ("builtin", "taught")),
        )


def trust(data, defaults, dirty_labels, no_labels, few_normals, unseen_grids, signatures, **_):
    base = defaults
    both = "F1 {f1:.3f}, AUROC {auroc:.4f}".format

    def listed(names):
        return ", ".join(f"{name.replace('_', ' ')} {base[name]:.3f}" for name in names)

    yield "Clean labels", both(**base)
    yield "AUROC by pattern", listed(sorted(set(data.judged.label) - {"none"}, key=base.get))
    if "mixed auroc" in base:
        yield "MixedWM38, not refitted", f"AUROC {base['mixed auroc']:.4f}"
    yield "5% of the normals are defective", both(**dirty_labels)
    alarms = f", {no_labels['false_alarms']:.1%} false alarms"
    yield "No labels, 14.8% defective", both(**no_labels) + alarms
    for rate in (0.01, 0.05):
        yield f"{rate:.0%} false alarms asked for", f"{base[f'asked {rate}']:.2%} given"
    yield "200 normals to train on", both(**few_normals)
    yield (
        "Half of the grids held out",
        f"F1 {unseen_grids['f1']:.3f}, against {base['seen f1']:.3f} when seen",
    )
    for kind in ("cluster", "row"):
        yield (
            f"A signature {kind}: false alarms on its product",
            f"{signatures[f'{kind} alarms']:.1%}",
        )
        yield "Recall of that product's defects", f"{signatures[f'{kind} recall']:.3f}"
        yield (
            f"Recall of the same {kind} on other products",
            f"{signatures[f'{kind} elsewhere']:.3f}",
        )
    yield "Recall of fab patterns", listed(each.__name__ for each in patterns.FAB)
    for name, shapes in {"seen": patterns.SEEN, "unseen": patterns.UNSEEN}.items():
        yield f"Recall of invented shapes, {name}", listed(each.__name__ for each in shapes)
    for side in (8, 300):
        caught = [name for name in (f"{side} blob", f"{side} scratch") if name in base]
        recalls = ", ".join(f"{name.split()[1]} recall {base[name]:.2f}" for name in caught)
        yield f"{side} x {side} dies", f"{base[f'{side} alarms']:.1%} false alarms, {recalls}"


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--mixed", type=Path, help="MixedWM38, or part of it")
    parser.add_argument("--second-fab", type=Path, help="unlabelled lots with bins, from any fab")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    calls = {case: [partial(run, case, arguments, seed) for seed in seeds] for case in CASES}
    calls["simulated"] = [partial(fabs.simulated, seed) for seed in seeds]
    if arguments.second_fab:
        calls["real"] = [
            partial(fabs.real, arguments.second_fab, f, s) for f in range(fabs.FOLDS) for s in seeds
        ]
    results = iter(common.side_by_side(call for each in calls.values() for call in each))
    found = {name: common.mean_of([next(results) for _ in each]) for name, each in calls.items()}
    tables = {
        ("WM-811K", "F1", "F1, grids weighted evenly", "AUROC"): quality(found),
        ("Case", "wmocc", "Yield and bin limits", "Scan statistic"): fabs.rows(
            found["simulated"], found.get("real")
        ),
        ("Names", "`builtin`", "Fitted on labelled defects"): names(found),
        ("Case", "Measured"): trust(fits.sides(arguments.data, arguments.final), **found),
    }
    for header, rows in tables.items():
        common.print_table(header, rows)
        print()


if __name__ == "__main__":
    main()
