"""Text of no format that names itself: a table, or else a map drawn in characters."""

from collections.abc import Iterator
from pathlib import Path

from wmocc.errors import WmoccError
from wmocc.io.columns import candidates
from wmocc.io.context import Context, NotWafers
from wmocc.io.formats import delimited, text_maps
from wmocc.io.formats.delimited_header import Text, find_header, opened
from wmocc.io.formats.grids import MAX_TEXT
from wmocc.io.table import Table

_SMALL = 1 << 20  # read at once, to spare thousands of small files being opened again


def tables(
    text: Text, context: Context, of_labels: bool = False, separator: str | None = None
) -> Iterator[Table]:
    if isinstance(text, Path) and text.stat().st_size < _SMALL:
        text = text.read_bytes()
    separator = separator or context.options.separator
    header = find_header(text, context, of_labels, separator)
    if not (of_labels or (header and header.complete)):
        with opened(text) as file:
            content = file.read(MAX_TEXT + 1)
        start = content[: content.find(b"\n", 4 * _SMALL) + 1 or None]  # to spare a long table
        if found := text_maps.find(start, separator):
            if len(content) > MAX_TEXT:
                raise WmoccError(f"It is over {MAX_TEXT >> 20} MiB, the limit for maps. Split it.")
            whole = text_maps.find(content, separator) if len(start) < len(content) else found
            yield from text_maps.tables_of(whole or found, context)
            return
    if header is None:
        raise NotWafers("It is text that holds neither a table of dies nor a grid of them.")
    try:
        yield from delimited.tables_of(text, header, context, of_labels)
    except WmoccError as error:
        placed = {"x", "y"} <= candidates(header.names, context.options).keys()
        if of_labels or header.complete or (placed and header.separator != " "):
            raise
        raise NotWafers(*error.args) from None  # notes or a summary that has a word such as "row"
