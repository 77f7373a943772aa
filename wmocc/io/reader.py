"""From paths to wafers: each file becomes tables, each table wafers, and then labels join."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from wmocc.data.wafers import Heap, Wafers
from wmocc.errors import WmoccError
from wmocc.io.context import Context, blaming
from wmocc.io.files import read_file, tables
from wmocc.io.labels import Labels
from wmocc.io.options import ReadOptions
from wmocc.io.passes import Pass
from wmocc.io.pieces import check_cells, gathered, settled
from wmocc.io.sources import Paths, Source, find_files, shown, unpack
from wmocc.wording import count as counted
from wmocc.wording import some, unknown


def read(paths: Paths, **options: Any) -> Wafers:
    """The wafers in a file, several files or a folder. `options` are those of `ReadOptions`."""
    heap = Heap()
    for part in stream(paths, **options):
        check_cells(len(heap.cells) + len(part.cells))
        heap.add(part)
    return heap.whole()


def stream(paths: Paths, *, bin_one_passes: bool = False, **options: Any) -> Iterator[Wafers]:
    """The wafers of `read`, in the same order, a piece at a time.

    A caller that knows from earlier data that bin 1 passes, and so that a file in which most dies
    fail is a bad wafer, gives `bin_one_passes=True`.
    """
    return pieces(paths, replace(context_for(options), bin_one_passes=bin_one_passes))


def context_for(options: dict[str, Any]) -> Context:
    known = [field.name for field in fields(ReadOptions)]
    for name in options.keys() - known:
        raise WmoccError(unknown("option", name, known))
    return Context(ReadOptions(**options))


def pieces(paths: Paths, context: Context) -> Iterator[Wafers]:
    """As `stream`, leaving in `context` what was seen on the way."""
    sources, labels = find_files(paths), None
    if context.options.labels is not None:
        labels = _read_labels(Path(context.options.labels).expanduser(), context)
        own = Path(context.options.labels).expanduser().resolve()
        sources = [each for each in sources if each.named or each.path.resolve() != own]
    count = labelled = 0
    for wafers in gathered(settled(_read_files(sources, context), context)):
        wafers = labels.apply(wafers) if labels else wafers
        count, labelled = count + len(wafers), labelled + int(wafers.is_labelled.sum())
        yield wafers

    if not count:
        passed = f", only {some(context.skipped, 3)}" if context.skipped else ""
        raise WmoccError(f"Found no wafers{passed}. Give tester logs, maps or tables of dies.")
    context.count_remarks()
    if context.left_out:
        context.note(f"Left out {counted(context.left_out, 'file')}, wholly or in part.")
    if context.retests:
        context.note(f"{context.retests:,} results are retests; the last result of a die counts.")
    if context.bins and not any(passes for _, passes in context.bins):
        bins = some([name for (name, _), _ in context.bins.most_common()])
        context.note(f"No die passes: the bins are {bins}. Say which pass with --pass-bins.")
    if not context.bins and context.options.pass_bins is not None:
        context.note("--pass-bins changed nothing: the data holds whole maps, with no bins.")
    if labels:
        labels.finish(context)
    if 0 < labelled < count:
        context.note(f"{count - labelled:,} of {count:,} wafers are unlabelled.")


def _read_files(sources: list[Source], context: Context) -> Iterator[Pass | Wafers]:
    sizes = [_size(source.path) for source in sources]
    count, total = 0, max(sum(sizes), 1)
    for outer, size in zip(sources, sizes, strict=True):
        context.share = size / total
        for source in unpack(outer, context):
            for each in read_file(source, count, context):
                count += len(each) if isinstance(each, Wafers) else 1
                yield each
        context.progress(1)
        context.done += context.share


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # which is reported when it is opened
        return 0


def _read_labels(path: Path, context: Context) -> Labels:
    fix = "Give --labels one table: CSV, parquet or a workbook."
    if not path.is_file():
        raise WmoccError(f"{shown(path)} is not a file. {fix}")
    found = []
    for source in unpack(Source(path, shown(path), named=True), context):
        if source.format is None or source.format.holds_labels:
            with blaming(source.name):
                own = tables(replace(source, named=True), context, of_labels=True)
                found += [Labels(table, source.name) for table in own]
    if len(found) != 1:
        raise WmoccError(f"{shown(path)} is not one table. {fix}")
    return found[0]
