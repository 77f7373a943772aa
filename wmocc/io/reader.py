"""From paths to wafers: each file becomes tables, each table wafers, and then labels join."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.io import formats
from wmocc.io.context import Context, NotWafers, blaming
from wmocc.io.dies import Piece, check_cells, from_dies
from wmocc.io.labels import Labels, with_meanings
from wmocc.io.maps import from_rows
from wmocc.io.options import ReadOptions
from wmocc.io.retests import merge
from wmocc.io.sources import Paths, Source, find_files, unpack
from wmocc.io.table import Table
from wmocc.wording import some, unknown

_NOT_READ = dict.fromkeys((".xlsx", ".xls", ".ods"), "Save the sheet as CSV.")
_NOT_READ |= dict.fromkeys((".tar", ".tgz", ".7z", ".rar"), "Unpack it first.")
_NOT_READ |= {".mat": "WM-811K also comes as a pickle; give that."}


def read(paths: Paths, **options: Any) -> Wafers:
    """The wafers in a file, several files or a folder. `options` are those of `ReadOptions`."""
    parts, cells = [], 0
    for part in stream(paths, **options):
        parts.append(part)
        check_cells(cells := cells + len(part.cells))
    return Wafers.concatenate(parts)


def stream(paths: Paths, **options: Any) -> Iterator[Wafers]:
    """The wafers of `read`, in the same order, a piece at a time."""
    return pieces(paths, context_for(options))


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
    for wafers in _merged(sources, context):
        wafers = labels.apply(wafers) if labels else wafers
        count, labelled = count + len(wafers), labelled + int(wafers.is_labelled.sum())
        yield wafers

    if not count:
        passed = f", only {some(context.skipped, 3)}" if context.skipped else ""
        raise WmoccError(f"Found no wafers{passed}. Give STDF, CSV, parquet, NumPy or a pickle.")
    context.count_remarks()
    if context.skipped:
        context.note(f"Skipped files of other kinds: {some(context.skipped)}.")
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


def _merged(sources: list[Source], context: Context) -> Iterator[Wafers]:
    """Whole maps pass straight through, until there are dies that a later file could retest."""
    sizes = [source.path.stat().st_size if source.path.exists() else 0 for source in sources]
    held: list[Piece] = []
    count, total = 0, max(sum(sizes), 1)
    for outer, size in zip(sources, sizes, strict=True):
        context.share = size / total
        for source in unpack(outer, context):
            for piece in _read_file(source, count, context):
                count += len(piece.wafers)
                if held or piece.corners is not None:
                    held.append(piece)
                else:
                    yield piece.wafers
        context.progress(1)
        context.done += context.share
    yield from merge(held, context)


def _read_file(source: Source, before: int, context: Context) -> Iterator[Piece]:
    if not (source.format or source.named):
        context.skipped.append(source.name)
        return
    count = 0
    try:
        with blaming(source.name):
            for table in _tables(source, context):
                if table.maps is None:
                    count += 1
                    yield from_dies(table, context)
                    continue
                for wafers in from_rows(table, before + count):
                    count += len(wafers)
                    yield Piece(wafers, source.name)
                    if source.format is formats.PICKLE:
                        context.progress((1 + count / len(table.rows)) / 2)
    except NotWafers as error:
        if source.named:
            raise
        context.note(f"Skipped {str(error).splitlines()[0]}")
    context.files += bool(count)


def _tables(source: Source, context: Context, **kind: bool) -> Iterator[Table]:
    """The tables in a plain file. One that is named, and of no known format, is taken for text."""
    context.file, context.stem, rows = source.name, source.inner.stem, 0
    if fix := _NOT_READ.get(suffix := source.inner.suffix.lower()):
        raise WmoccError(f"{suffix} files are not read. {fix}")
    for table in (source.format or formats.TEXT).tables(source.path, context, **kind):
        if len(table.rows):
            rows += len(table.rows)
            yield with_meanings(table, context)
    if not rows:
        raise WmoccError("It has no rows of data. Export it again, or remove it.")


def _read_labels(path: Path, context: Context) -> Labels:
    if not path.is_file():
        raise WmoccError(f"{path} is not a file. Give --labels a CSV, TSV or parquet table.")
    found = []
    for source in unpack(Source(path, str(path), named=True), context):
        if (source.format or formats.TEXT).holds_labels:
            with blaming(source.name):
                tables = _tables(replace(source, named=True), context, of_labels=True)
                found += [Labels(table, source.name) for table in tables]
    if len(found) != 1:
        raise WmoccError(f"{path} is not one table. Give --labels a CSV, TSV or parquet table.")
    return found[0]
