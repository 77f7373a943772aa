"""One plain file: from its tables to passes over wafers, or to whole maps."""

from collections.abc import Iterator

from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.io import archives, formats
from wmocc.io.context import Context, NotWafers, blaming, broken
from wmocc.io.dies import from_dies
from wmocc.io.formats import unread
from wmocc.io.maps import from_rows
from wmocc.io.meanings import with_meanings
from wmocc.io.passes import Pass
from wmocc.io.sources import Source
from wmocc.io.table import Table, legible


def read_file(source: Source, before: int, context: Context) -> Iterator[Pass | Wafers]:
    """What the file holds. Maps that have no names are numbered on from `before`."""
    if not source.named and unread.is_output(source.opening):
        return
    count = 0
    with context.skipping(lambda: count), blaming(source.name):
        try:
            for table in tables(source, context):
                if table.maps is None:
                    passes = from_dies(table, context)
                    count += len(passes)
                    yield from passes
                    continue
                for wafers in from_rows(table, before + count, context):
                    count += len(wafers)
                    yield wafers
                    if source.format is formats.PICKLE:
                        context.progress((1 + count / len(table.rows)) / 2)
        except WmoccError as error:
            if isinstance(error, NotWafers) and not (source.named or count):
                context.skipped.append(source.name)
                context.remark(f"Skipped. {str(error).splitlines()[0]}")
            elif count and not context.options.skip_broken and "\n" not in str(error):
                raise WmoccError(
                    f"{error}\n--skip-broken reads the wafers that are whole."
                ) from None
            else:
                raise
    context.files += bool(count)


def tables(source: Source, context: Context, **kind: bool) -> Iterator[Table]:
    """The file's tables, with their labels understood."""
    context.file, context.stem, rows = source.name, source.inner.stem, 0
    suffix = source.inner.suffix.lower()
    promised = suffix in formats.SUFFIXES or source.name.lower().endswith(archives.SUFFIXES)
    unknown = source.format in (None, formats.TEXT)
    if unknown and (refusal := unread.refusal(source.opening)):
        raise refusal
    if not source.opening.strip():
        empty = promised or source.named or suffix in (".csv", ".tsv")
        raise broken("it is empty") if empty else NotWafers("It is empty.")
    try:
        if source.format is None:
            raise NotWafers("It is a binary file of no known format. Export STDF or a CSV of dies.")
        for table in source.format.tables(source.path, context, **kind):
            if len(table.rows):
                rows += len(table.rows)
                if not table.stored:
                    _check_text(table)
                yield with_meanings(table, context)
    except NotWafers:
        if unknown and (suffix in formats.SUFFIXES or (promised and not source.format)):
            raise broken(f"it does not begin as a {suffix or 'packed'} file does") from None
        if not source.format and suffix in (".csv", ".tsv"):
            raise WmoccError("It is not UTF-8 text. If it is whole, give its --encoding.") from None
        raise
    if not rows:
        raise WmoccError("It has no rows of data. Export it again, or remove it.")


def _check_text(table: Table) -> None:
    """Only the names and values that are used need be in the right encoding."""
    used = {c.name: c.texts for role, c in table.columns.items() if role not in ("time", "test")}
    for name, cells in (used | {role: [cell] for role, cell in table.facts.items()}).items():
        if name == "time":
            continue
        if "\0" in (joined := "".join(cells)):
            raise broken(f"zeros overwrite part of its {legible(name)}")
        if legible(joined) != joined or (name in table.facts and "\ufffd" in joined):
            raise WmoccError(
                f"Its {legible(name)} is not UTF-8 text. "
                "Name its encoding with --encoding, such as cp1252 or gbk."
            )
