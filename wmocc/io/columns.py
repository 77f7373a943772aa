"""Which column of a table plays which role."""

import re
from collections.abc import Sequence
from functools import lru_cache

from wmocc.errors import WmoccError
from wmocc.io.context import Context, NotWafers
from wmocc.io.options import ReadOptions
from wmocc.io.table import legible
from wmocc.wording import plain, some

_ID = ("id", "", "name", "no", "number", "num", "nr", "index", "idx")
_AXIS = "{0}coord die{0} {0}die {0}coordinate coord{0} die{0}coord {0}index index{0} {0} {0}pos "
_AXIS += "pos{0} {0}position {0}loc {0}adr {0}addr chip{0} loc{0} {0}cord"
_UNIT = re.compile(r"(mm|um|μm|microns?)$")
_VAGUE_FLAGS = ("result", "testresult", "status")  # never trusted over a column of bins

# In order of preference, in lower case and with letters and digits only.
ALIASES = {
    "lot": [f"lot{end}" for end in _ID] + ["lots", "batchid", "batch"],
    "sublot": [f"{start}{end}" for start in ("sublot", "sblot") for end in _ID],
    "wafer": [f"wafer{end}" for end in _ID]
    + ["wfrid", "wfr", "wfid", "wafid", "slot", "slotid", "slotno", "slotnumber"],
    "product": ["product", "productid", "productname", "parttyp", "parttype", "devicename"],
    "step": [
        *("step", "teststep", "stepid", "stepname", "testcod", "stage", "teststage"),
        *("cpstep", "sortstep", "testphase"),
    ],
    "time": [
        *("startt", "starttime", "teststarttime", "teststart", "waferstarttime", "startdate"),
        *("datetime", "testdatetime", "timestamp", "testedat", "testdate", "date", "time"),
        *("testtime", "finisht", "endtime", "finishtime"),
    ],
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
        *("fail", "failed", "isfail", "passfg", *_VAGUE_FLAGS),
    ],
    "site": ["sitenum", "site", "siteno", "sitenumber", "siteid", "probesite", "testsite"],
    "test": [
        *("testnum", "testnumber", "testno", "testname", "testtxt", "testitem"),
        *("parameter", "parametername", "param", "paramname"),
    ],
    "retest": ["retest", "isretest", "retested", "retestflag", "retestcount", "rtstcod"],
}
_MEANINGS = {name: (role, n) for role, names in ALIASES.items() for n, name in enumerate(names)}
_OWNERS = "mfg|fab|cust|customer|foundry|source|src|parent|test|cp|sort|wafer|prod|production"
_QUALIFIED = re.compile(f"(?:{_OWNERS})((?:lot|wafer)(?:{'|'.join(_ID)}))")  # as in MFG_LOT
_NAMES = ("product", "lot", "sublot", "wafer", "step")
_QUIET = ("time", "site", "test", "retest")  # roles whose choice among columns needs no note
_BOOKKEEPING = re.compile(r"(index|level|unnamed|indexlevel)\d*|diesize|tr(ai|ia)ntestlabel|")


@lru_cache(4096)
def meaning(name: str) -> tuple[str, int]:
    """The role that a name suggests, or "", and its rank among that role's names."""
    if found := _MEANINGS.get(name := plain(name)):
        return found
    if qualified := _QUALIFIED.fullmatch(name):
        role, rank = _MEANINGS[qualified[1]]
        return role, rank + (100 if role == "lot" else len(_ID))
    role, rank = _MEANINGS.get(_UNIT.sub("", name), ("", 0))
    return (role, rank + 100) if role in ("x", "y") else ("", 0)


def candidates(names: Sequence[str], options: ReadOptions) -> dict[str, list[int]]:
    """For each role, the columns that could play it, best first."""
    found: dict[str, list[int]] = {}
    for role, given in options.columns.items():
        exact = [place for place, name in enumerate(names) if name == given]
        alike = [place for place, name in enumerate(names) if plain(name) == plain(given)]
        if not given or exact or alike:
            found[role] = (exact or alike) if given else []
    settled, taken = set(found), {place for chosen in found.values() for place in chosen}
    for (role, _), place in sorted((meaning(name), place) for place, name in enumerate(names)):
        if role and role not in settled and place not in taken:
            found.setdefault(role, []).append(place)
    return {role: chosen for role, chosen in found.items() if chosen}


def choose(names: Sequence[str], context: Context, of_labels: bool = False) -> dict[str, int]:
    """The column of each role in a table of maps, of dies or of labels."""
    options = context.options
    found = candidates(names, options)
    roles: tuple[str, ...] = (*_NAMES, "label")
    if of_labels:
        roles, needed = (*roles, "source"), ["wafer", "label"]
        if files := [place for place, name in enumerate(names) if plain(name) == "source"]:
            found["source"] = files
    elif "map" in found and (options.map_column or not {"x", "y"} <= found.keys()):
        roles, needed = (*roles, "time", "map"), []
    elif found.keys() & {"x", "y"}:
        roles = (*roles, "x", "y", "bin", "flag", *_QUIET)
        needed = ["x", "y", "flag" if "flag" in found else "bin"]
    else:
        raise NotWafers(
            f"It has no column of maps or die coordinates. {_listing(names)}\n"
            "Name them with --map-column, or with --x-column, --y-column and --bin-column."
        )
    for role in roles:
        given = options.columns.get(role)
        # One name serves both the data and its table of labels, so only one of them need have it.
        binding = role == "label" if of_labels else not (role == "label" and options.labels)
        if given and binding and plain(given) not in map(plain, names):
            raise WmoccError(f"It has no column {given!r} (--{role}-column). {_listing(names)}")
        if role in needed and role not in found:
            raise WmoccError(
                f"It has no {role} column. {_listing(names)}\nName it with --{role}-column."
            )
    if {"bin", "flag"} <= found.keys():
        vague = plain(names[found["flag"][0]]) in _VAGUE_FLAGS
        if vague or meaning(names[found["bin"][0]])[0] == "flag":
            del found["flag"]
    return {role: _best(role, found[role], names, context) for role in roles if role in found}


def unchosen(names: Sequence[str], roles: dict[str, int]) -> list[int]:
    """The other columns that may say something of a wafer, each name once."""
    chosen, of_dies = set(roles.values()), ("x", "y", "bin", "flag", "site", "map")
    return [
        place
        for name, place in {name: place for place, name in enumerate(names)}.items()
        if place not in chosen
        and meaning(name)[0] not in of_dies
        and not _BOOKKEEPING.fullmatch(plain(name))
    ]


def _listing(names: Sequence[str]) -> str:
    return f"Its columns are {some([repr(legible(name)[:30]) for name in names], 12)}."


def _best(role: str, places: list[int], names: Sequence[str], context: Context) -> int:
    best, *others = (names[place] for place in places)
    if others and role not in _QUIET:
        if plain(best) == plain(others[0]):
            raise WmoccError(f"Two columns are named {best!r}. Rename or remove one.")
        option = f"--{'bin' if role == 'flag' else role}-column"
        context.remark(f"Took column {best!r}, not {others[0]!r}; {option} chooses.")
    return places[0]
