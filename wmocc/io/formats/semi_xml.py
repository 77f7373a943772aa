"""What SEMI's two XML formats share. Names are matched in any case and any namespace."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from wmocc.errors import WmoccError
from wmocc.io.bins import whole_number
from wmocc.io.context import Context
from wmocc.io.formats.definitions import Bin
from wmocc.io.formats.grids import cut, read_all

_WIDTHS = {"ascii": 1, "hexadecimal": 2, "hex": 2, "decimal": 3, "integer2": 4}


def load(path: Path, context: Context) -> Element:
    """The root, with every tag and attribute name in lower case."""
    content = read_all(path)
    declared = re.match(rb"[^>]{0,99}encoding=.(?!(?i:utf))([\w-]+)", content)
    encoding = declared[1].decode() if declared and not context.options.encoding else "utf-8-sig"
    try:
        root = ElementTree.fromstring(content.decode(encoding, "replace").strip(" \t\r\n\0\x1a"))
    except DefusedXmlException:
        raise WmoccError("Its XML defines entities, which are not read. Remove them.") from None
    except LookupError:
        raise WmoccError("Its XML names an unknown encoding. Give --encoding.") from None
    for each in root.iter():
        each.tag = _local(each.tag)
        each.attrib = {_local(name): value for name, value in each.attrib.items()}
    return root


def bins_of(parent: Element, tag: str) -> list[Bin]:
    picks = {"true": "Pass", "false": "Fail"}
    return [
        Bin(
            each.get("bincode", ""),
            each.get("bincount", "").strip(),
            each.get("binquality") or picks.get(each.get("pick", "").lower(), ""),
            each.get("bindescription", ""),
        )
        for each in parent.iter(tag)
    ]


def codes_in(text: str, owner: Element, bins: list[Bin]) -> Sequence[str]:
    """The bin codes in a row. `owner` has the BinType and the NullBin."""
    null = owner.get("nullbin", "")
    known = max((len(code) for code in (null, *(each.code for each in bins))), default=0)
    width = max(_WIDTHS.get(owner.get("bintype", "").lower(), 0), 1) if known < 2 else known
    if null == " ":
        return text.strip("\r\n\t")
    parts = text.split()
    if len(parts) > 1 and len(parts[0]) <= max(width, 4):
        return parts
    dense = "".join(parts)
    return cut(dense, 1 if len(dense) % width or (len(null) == 1 and not null.isalnum()) else width)


def as_rows(rows: list[Sequence[str]], columns: str | None) -> list[Sequence[str]]:
    """The rows, or if all codes are in one, that one cut to the stated width."""
    width = whole_number(columns or "") or 0
    if len(rows) == 1 and 0 < width < len(rows[0]):
        return [rows[0][start : start + width] for start in range(0, len(rows[0]), width)]
    return rows


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()
