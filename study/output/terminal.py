"""What a finished study prints: the answer, the finalists, and where to look next."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from study.folder import Folder
from study.output.summary import Summary


def show(summary: Summary, folder: Folder, mlflow: str) -> None:
    print("\n".join(["", *filter(None, [summary["answer"], summary["warning"]])]))
    Console().print(_table(summary))
    counts = ", ".join(f"{count} {state}" for state, count in summary["trials"].items())
    print(f"Trials: {counts}. F1 is weighted to {summary['data']['defect_share']:.1%} defects.")
    if summary["importance"]:
        print(f"Settings that mattered in the trials: {', '.join(summary['importance'])}.")
    if summary["within_noise"]:
        print("The finalists differ by no more than noise.")
    for note in summary["notes"]:
        print(note)
    print(f"\nDetector  {folder.detector}  ({summary['finalists'][0]['name']})")
    print(f"Report    {folder.report}")
    print(f"Trials    {mlflow}")


def _table(summary: Summary) -> Table:
    headings = "", "Steps", "Val. F1", "Test F1", "95% interval", "AUROC"
    table = Table(*headings, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for each in summary["finalists"]:
        low, high = each["evaluation"]["intervals"]["f1"]
        table.add_row(
            Text(each["name"]),
            f"{each['params']['steps']:,}",
            *(f"{each[side]['f1']:.4f}" for side in ("validation", "test")),
            "" if low is None else f"{low:.3f} to {high:.3f}",
            f"{each['test']['auroc']:.4f}",
        )
    for name, each in summary["baselines"].items():
        table.add_row(name, "", "", f"{each['f1']:.4f}", "", f"{each['auroc']:.4f}", style="dim")
    return table
