"""From files that are ready to wafers that are judged.

A unit is a lot's name or, for wafers that have none, their file's. A file that touches a unit has
it read again from the copies of all its files, so retests merge just as `wmocc score` merges them.
"""

import gzip
import hashlib
import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from wmocc.data.wafers import IDENTITY, Wafers
from wmocc.detector import Detector
from wmocc.errors import WmoccError
from wmocc.io.context import Context, blaming
from wmocc.io.files import read_file
from wmocc.io.outputs import replacing
from wmocc.io.passes import Pass
from wmocc.io.pieces import settled
from wmocc.io.reader import context_for
from wmocc.io.sources import Source, unpack
from wmocc.watch.arrivals import Arrival, stamp
from wmocc.watch.judging import judge, unit_of
from wmocc.watch.state import Copy, State

log = logging.getLogger("wmocc")

BATCH_FILES, BATCH_BYTES = 500, 1 << 27  # in one transaction

Found = list[Pass | Wafers]


@dataclass
class Intake:
    state: State
    detector: Detector
    read_options: dict[str, Any]
    folder: Path

    def take(self, arrivals: Sequence[Arrival]) -> int:
        """Judge and store what these files hold. Return the number of wafers that were judged."""
        judged = sum(map(self._take, _batches(arrivals)))
        self.state.tidy()
        return judged

    def _take(self, batch: Sequence[Arrival]) -> int:
        try:
            with self.state.transaction:
                return self._store(batch)
        except WmoccError as error:  # from putting files together, so find the one to blame
            if half := len(batch) // 2:
                return self._take(batch[:half]) + self._take(batch[half:])
            with self.state.transaction:
                self._refuse(batch[0], str(error))
            return 0

    def _store(self, batch: Sequence[Arrival]) -> int:
        context, units = context_for(self.read_options), set()
        fresh: dict[tuple[str, str], Found] = {}
        for arrival in batch:
            if read := self._read_new(arrival, context):
                copy, fresh[copy.content, copy.name] = read
                units |= self._add(copy)
        if not units:
            return 0
        found: Found = []
        for copy in self.state.copies_of(units):
            own = fresh.get((copy.content, copy.name))
            found += _within(units, own or self._read(copy.content, copy.name, context))
        # A retest mostly fails, so it is all the files so far that show whether bin 1 passes.
        passing, failing = map(int, self.state.assumed())
        context.assumed = Counter({True: passing, False: failing})
        pieces = list(settled(found, context))
        wafers = Wafers.concatenate(pieces) if pieces else None
        judge(self.state, self.detector, units, wafers)
        return len(wafers or ())

    def _read_new(self, arrival: Arrival, context: Context) -> tuple[Copy, Found] | None:
        before, notes = context.assumed.copy(), len(context.notes)
        skipped, left_out = len(context.skipped), context.left_out
        if (content := self._copied(arrival)) is None:
            return None
        try:
            found = self._read(content, arrival.name, context)
        except WmoccError as error:
            self._refuse(arrival, str(error))
            return None
        self.state.saw(arrival.name, arrival.stamp)
        if context.left_out > left_out:
            said = (note for note in context.notes[notes:] if note.startswith("Left out"))
            self.state.saw(arrival.name, arrival.stamp, " ".join(said))
        elif not found and len(context.skipped) > skipped:
            self.state.saw(arrival.name, arrival.stamp, f"{arrival.name}: It holds no wafers.")
        if not found:
            return None
        wafers = json.dumps(sorted({name for each in found for name in _names(each)}))
        dies = max(
            np.count_nonzero(each.cells) if isinstance(each, Pass) else each.counts()[0].max()
            for each in found
        )
        added = context.assumed - before
        return Copy(
            None, content, arrival.name, wafers, int(dies), added[True], added[False]
        ), found

    def _copied(self, arrival: Arrival) -> str | None:
        """Keep a copy and return its hash; None if the file is unreadable, or changed meanwhile."""
        try:
            with blaming(arrival.name), arrival.path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        except WmoccError as error:
            self._refuse(arrival, str(error))
            return None
        if not (target := self.state.path_of(content)).exists():
            try:
                with replacing(target) as draft:
                    with arrival.path.open("rb") as file, gzip.open(draft, "wb", 1) as packed:
                        packed.writelines(iter(lambda: file.read(1 << 20), b""))
                    if stamp(arrival.path) != arrival.stamp:
                        raise FileNotFoundError
            except FileNotFoundError:
                return None
        return content

    def _read(self, content: str, name: str, context: Context) -> Found:
        sources = unpack(Source(self.state.path_of(content), name, named=False), context)
        return [each for source in sources for each in read_file(source, 0, context)]

    def _add(self, copy: Copy) -> set[str]:
        """Store a copy, unless it is a known file under another name. Return the units to judge."""
        alike, wafers = self.state.copies_like(copy), _listed(copy)
        for other in alike:
            same_name = PurePath(other.name).name == PurePath(copy.name).name
            moved = same_name and not (self.folder / other.name).exists()
            if other.content == copy.content and (other.wafers == copy.wafers or moved):
                return set()
        units = own = {unit for unit, *_ in wafers}
        for other in alike:
            # A file that grew or was mended replaces itself. Other wafers or a retest add to it.
            same_wafers = other.name == copy.name and wafers & _listed(other)
            if same_wafers and 2 * copy.most_dies >= other.most_dies:
                self.state.drop_copy(other)
                units = units | {unit for unit, *_ in _listed(other)}
        self.state.add_copy(copy, own)
        return units

    def _refuse(self, arrival: Arrival, error: str) -> None:
        said = " ".join(error.splitlines())
        said = said if said.startswith(arrival.name) else f"{arrival.name}: {said}"
        self.state.saw(arrival.name, arrival.stamp, said)


def _batches(arrivals: Sequence[Arrival]) -> Iterator[list[Arrival]]:
    batch: list[Arrival] = []
    size = 0
    for count, arrival in enumerate(arrivals, 1):
        batch.append(arrival)
        size += arrival.size
        if len(batch) == BATCH_FILES or size >= BATCH_BYTES or count == len(arrivals):
            if len(batch) < len(arrivals):
                log.info(f"Reading up to file {count:,} of {len(arrivals):,}.")
            yield batch
            batch, size = [], 0


def _names(found: Pass | Wafers) -> list[tuple[str, ...]]:
    """The unit and identity of each wafer."""
    if isinstance(found, Pass):
        return [(unit_of(found.text.get("lot", ""), found.text["source"]), *found.identity)]
    units = map(unit_of, found.lot, found.source)
    return list(zip(units, *(getattr(found, part) for part in IDENTITY), strict=True))


def _listed(copy: Copy) -> set[tuple[str, ...]]:
    return set(map(tuple, json.loads(copy.wafers)))


def _within(units: set[str], found: Found) -> Iterator[Pass | Wafers]:
    for each in found:
        wanted = np.array([unit in units for unit, *_ in _names(each)])
        if wanted.any():
            yield each if isinstance(each, Pass) else each.take(wanted)
