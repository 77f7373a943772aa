"""Which column of a table plays which role."""

import re
from collections.abc import Sequence

from wmocc.errors import WmoccError
from wmocc.io.context import Context, NotWafers
from wmocc.io.options import ReadOptions
from wmocc.wording import some

_ID = ("id", "", "name", "no", "number", "num", "nr", "index", "idx")
_AXIS = "{0}coord die{0} {0}die {0}coordinate coord{0} die{0}coord {0}index {0} {0}pos pos{0} "
_AXIS += "{0}position {0}loc {0}adr {0}addr chip{0}"
_VAGUE_FLAGS = ("result", "testresult", "status")  # never trusted over a column of bins

# In order of preference, in lower case and with letters and digits only.
ALIASES = {
    "lot": [f"lot{end}" for end in _ID] + ["lots", "batchid", "batch"],
    "wafer": [f"wafer{end}" for end in _ID] + ["wfrid", "wfr", "wfid", "wafid", "slot", "slotid"],
    "product": ["product", "productid", "productname", "parttyp", "parttype", "devicename"],
    "label": ["failuretype", "label", "labels", "pattern", "defectpattern", "defecttype"],
    "map": ["wafermap", "wafermaps", "map", "maps"],
    "x": [*_AXIS.format("x").split(), "diecol", "diecolumn", "col", "column"],
    "y": [*_AXIS.format("y").split(), "dierow", "row"],
    "bin": [
        *("hardbin", "hbin", "hwbin", "hardwarebin", "hbinnum", "hardbinno", "hb"),
        *("bin", "binno", "binnumber", "binnum", "bincode", "binid", "diebin"),
        *("softbin", "sbin", "swbin", "softwarebin", "sbinnum", "softbinno", "sb"),
    ],
    "flag": [
        *("passfail", "pf", "passfailflag", "pass", "passed", "ispass", "good", "isgood"),
        *("fail", "failed", "isfail", *_VAGUE_FLAGS),
    ],
}
_DIE_ROLES = ("x", "y", "bin", "flag")


def plain(name: str) -> str:
    """A name less what people vary: X_COORD, x-coord and "X Coord" are one."""
    return re.sub(r"[\W_]", "", name.casefold())


def candidates(names: Sequence[str], options: ReadOptions) -> dict[str, list[int]]:
    """For each role, the columns that could play it, best first."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(plain(name), []).append(place)
    found = {}
    for role in ALIASES:
        if given := options.column(role):
            exact = [place for place, name in enumerate(names) if name == given]
            found[role] = exact or places.get(plain(given), [])
    taken = {place for chosen in found.values() for place in chosen}
    for role, aliases in ALIASES.items():
        if options.column(role) is None or (role in found and not found[role]):
            found[role] = [p for alias in aliases for p in places.get(alias, []) if p not in taken]
    return {role: chosen for role, chosen in found.items() if chosen}


def choose(names: Sequence[str], context: Context, of_labels: bool = False) -> dict[str, int]:
    """The column of each role in a table of maps, of dies or of labels."""
    options = context.options
    found = candidates(names, options)
    listing = f"Its columns are {some([repr(name[:30]) for name in names], 12)}."
    roles: tuple[str, ...] = ("lot", "wafer", "product", "label")
    if of_labels:
        roles, needed = ("lot", "wafer", "label"), ["wafer", "label"]
    elif "map" in found and (options.map_column or not {"x", "y"} <= found.keys()):
        roles, needed = (*roles, "map"), []
    elif found.keys() & {"x", "y"}:
        roles, needed = (*roles, *_DIE_ROLES), ["x", "y", "flag" if "flag" in found else "bin"]
    else:
        raise NotWafers(
            f"It has no column of maps or die coordinates. {listing}\n"
            "Name them with --map-column, or with --x-column, --y-column and --bin-column."
        )
    for role in roles:
        given = options.column(role)
        # One name serves both the data and its table of labels, so only one of them need have it.
        binding = role == "label" if of_labels else not (role == "label" and options.labels)
        if given and binding and plain(given) not in map(plain, names):
            raise WmoccError(f"It has no column {given!r} (--{role}-column). {listing}")
        if role in needed and role not in found:
            raise WmoccError(f"It has no {role} column. {listing}\nName it with --{role}-column.")
    if {"bin", "flag"} <= found.keys():
        vague = plain(names[found["flag"][0]]) in _VAGUE_FLAGS
        if vague or options.bin_column or options.pass_bins is not None:
            del found["flag"]
    return {role: _best(role, found[role], names, context) for role in roles if role in found}


def _best(role: str, places: list[int], names: Sequence[str], context: Context) -> int:
    best, *others = (names[place] for place in places)
    option = f"--{'bin' if role == 'flag' else role}-column"
    if others and plain(best) == plain(others[0]):
        raise WmoccError(f"Two columns are named {best!r}. Rename or remove one.")
    if others:
        context.remark(f"Took column {best!r}, not {others[0]!r}; {option} chooses.")
    return places[0]
