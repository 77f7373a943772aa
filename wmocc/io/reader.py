"""From paths to wafers: each file becomes tables, each table wafers, and then labels join."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.io import formats
from wmocc.io.context import Context, NotWafers, blaming
from wmocc.io.dies import from_dies
from wmocc.io.labels import Labels
from wmocc.io.maps import from_rows
from wmocc.io.meanings import with_meanings
from wmocc.io.options import ReadOptions
from wmocc.io.passes import Pass
from wmocc.io.pieces import check_cells, settled
from wmocc.io.sources import Paths, Source, find_files, unpack
from wmocc.io.table import Table, legible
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
    for wafers in settled(_read_files(sources, context), context):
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


def _read_files(sources: list[Source], context: Context) -> Iterator[Pass | Wafers]:
    sizes = [source.path.stat().st_size if source.path.exists() else 0 for source in sources]
    count, total = 0, max(sum(sizes), 1)
    for outer, size in zip(sources, sizes, strict=True):
        context.share = size / total
        for source in unpack(outer, context):
            for each in _read_file(source, count, context):
                count += len(each) if isinstance(each, Wafers) else 1
                yield each
        context.progress(1)
        context.done += context.share


def _read_file(source: Source, before: int, context: Context) -> Iterator[Pass | Wafers]:
    if not source.named and source.is_output:
        return
    if not (source.format or source.named):
        context.skipped.append(source.name)
        return
    count = 0
    try:
        with blaming(source.name):
            for table in _tables(source, context):
                if table.maps is None:
                    count += 1
                    yield from from_dies(table, context)
                    continue
                for wafers in from_rows(table, before + count, context):
                    count += len(wafers)
                    yield wafers
                    if source.format is formats.PICKLE:
                        context.progress((1 + count / len(table.rows)) / 2)
    except NotWafers as error:
        if source.named:
            raise
        context.note(f"Skipped {str(error).splitlines()[0]}")
    context.files += bool(count)


def _check_text(table: Table) -> None:
    """Only the names and values that are used need be in the right encoding."""
    used = {c.name: c.texts for role, c in table.columns.items() if role not in ("time", "test")}
    for name, cells in (used | {role: [cell] for role, cell in table.facts.items()}).items():
        if name != "time" and legible(joined := "".join(cells)) != joined:
            raise WmoccError(f"Its {legible(name)} is not UTF-8 text. Save it as UTF-8.")


def _tables(source: Source, context: Context, **kind: bool) -> Iterator[Table]:
    """The tables in a plain file. One that is named, and of no known format, is taken for text."""
    context.file, context.stem, rows = source.name, source.inner.stem, 0
    if fix := _NOT_READ.get(suffix := source.inner.suffix.lower()):
        raise WmoccError(f"{suffix} files are not read. {fix}")
    for table in (source.format or formats.TEXT).tables(source.path, context, **kind):
        if len(table.rows):
            rows += len(table.rows)
            _check_text(table)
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
