"""From the passes and whole maps of many files to pieces of a useful size, in the same order."""

from collections.abc import Iterable, Iterator

import numpy as np

from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.io import maps
from wmocc.io.assembly import assemble, spaced
from wmocc.io.bins import check_assumption
from wmocc.io.context import Context
from wmocc.io.passes import Pass
from wmocc.io.retests import merge
from wmocc.io.spacing import pitches

MAX_CELLS = 4_000_000_000
_MOST_PARTS = 4096


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise WmoccError(f"The maps pass the limit of {MAX_CELLS:,} cells. Read fewer at once.")


def gathered(parts: Iterable[Wafers]) -> Iterator[Wafers]:
    """The parts, with small ones joined, since each piece has a cost to whoever takes it."""
    held: list[Wafers] = []
    cells = 0
    for part in parts:
        if held and cells + len(part.cells) > maps.PIECE_CELLS:
            yield Wafers.concatenate(held)
            held, cells = [], 0
        held.append(part)
        if 2 * (cells := cells + len(part.cells)) >= maps.PIECE_CELLS or len(held) >= _MOST_PARTS:
            yield Wafers.concatenate(held) if len(held) > 1 else part
            held, cells = [], 0
    if held:
        yield Wafers.concatenate(held)


def settled(found: Iterable[Pass | Wafers], context: Context) -> Iterator[Wafers]:
    """Whole maps pass straight through, until there are dies that a later file could retest."""
    held: list[Pass | Wafers] = []
    cells = 0
    for each in found:
        if held or isinstance(each, Pass):
            check_cells(cells := cells + each.cells.size)
            held.append(each)
        else:
            yield each
    check_assumption(context)
    merged = iter(merge([each for each in held if isinstance(each, Pass)], context))
    kept = [next(merged) if isinstance(each, Pass) else each for each in held]
    steps = iter(pitches([each for each in kept if isinstance(each, Pass)]))
    del held, merged

    batch: list[Pass] = []
    pitch, cells = [], 0
    kept.reverse()
    while kept:  # each pass is let go once it is in a piece
        if isinstance(item := kept.pop(), Pass):
            step = next(steps)
            with context.skipping():
                batch.append(spaced(item, step))
                pitch.append(step)
                cells += batch[-1].cells.size
        if batch and (isinstance(item, Wafers) or cells >= maps.PIECE_CELLS or not kept):
            yield assemble(batch, np.array(pitch), context)
            batch, pitch, cells = [], [], 0
        if isinstance(item, Wafers):
            yield item
