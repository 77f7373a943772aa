"""What a label means: normal, unlabelled or a pattern."""

import re
from dataclasses import replace

from wmocc.data.patterns import WM811K
from wmocc.data.wafers import NORMAL, UNLABELLED
from wmocc.io.bins import canonical, whole_number
from wmocc.io.context import Context
from wmocc.io.options import listed
from wmocc.io.table import Column, Table
from wmocc.wording import plain

_NORMAL = re.compile(r"none|normal|no(defect|pattern|signature)s?(found)?|defectfree|nonpattern")
_UNSURE = re.compile(
    r"|nan?|null|nil|unk|tb[acd]|todo|skip(ped)?|missing|blank|empty|notapplicable|idk"
    r"|un(known|sure|clear|certain|decided|determined|defined|specified|assigned).*"
    r"|(un|not(yet)?|tobe|no)(label|review|classif|check|inspect|sure|known|set|determ|decid).*"
    r"|(needs?|to|for|in|under|re)?(review|check)(ing|needed|later)?|(pending|awaiting).*"
    r"|(maybe|possibl|probabl|suspect|ambiguous|inconclusive|dontknow|cant|cannot).*"
)
# Taken for the name of a pattern, these would quietly make every good wafer a defect.
_UNCLEAR = re.compile(
    r"0|false(alarm|positive)?|no?|p|neg(ative)?|fine|std|standard|typical|regular|usual|golden"
    r"|(all|looks?|is|wafer)?(good|ok(ay)?|pass(ed|es|ing)?|clean|clear|nominal|normal|healthy)"
    r"(wafers?|map|lot|yield|die)?|baseline|accept(ed|able)?|approved|released?|(with)?inspec|ref"
    r"|reference|control|background|inlier|benign|conforming|(none|nothing|without).*"
    r"|no[nt]?a?(defect|pattern|fail|fault|issue|problem|anomal|abnormal|finding|error|sig|bad).*"
    r"|正常|良品|合格|无|無|정상|io|gut"
)


def with_meanings(table: Table, context: Context) -> Table:
    """The table with each label as "none", "" or its pattern's name as first spelt."""
    if (column := table.columns.get("label")) is None:
        return table
    normal = {_key(each) for each in listed(context.options.normal_labels)}
    if "x" in table.columns and not _may_label_wafers(column, context):
        context.remark(f"Did not take {column.name} for labels; --label-column names them.")
        return table.without("label")
    numbered = any(whole_number(cell) for cell in column.texts)
    wm811k = plain(column.name) == "failuretype" and not numbered
    meanings: dict[str, str] = {}
    for cell in column.texts:
        name = cell.strip("[]'\" ") if cell.startswith("[") else cell  # a printed [['Loc']]
        key = _key(name)
        if key in normal:
            meanings[cell] = NORMAL
        elif "?" in name or _UNSURE.fullmatch(key) or (wm811k and key in ("0", "00")):
            meanings[cell] = UNLABELLED  # WM-811K marks those with 0, or [0, 0]
        elif _NORMAL.fullmatch(key):
            meanings[cell] = NORMAL
        elif not _UNCLEAR.fullmatch(key):
            meanings[cell] = context.spellings.setdefault(key, name)
        elif table.stored:  # what `convert` once wrote always opens
            context.remark(f"{name!r} counts as unlabelled; --normal-labels can make it normal.")
            meanings[cell] = UNLABELLED
    if len(meanings) < len(column.texts):
        fix = "If that means normal, list it in --normal-labels. An empty cell means unlabelled."
        table.refuse("label", column.map(lambda cell: cell not in meanings, bool), fix)
    labels = Column.coded(column.name, meanings.values(), column.codes)
    return replace(table, columns=table.columns | {"label": labels})


def _may_label_wafers(column: Column, context: Context) -> bool:
    """Among dies, "Pattern" is as likely a tester's test pattern, so its values must show."""
    if context.options.label_column or plain(column.name) not in ("pattern", "defecttype"):
        return True
    return all(is_known_label(cell, context) for cell in column.texts)


def is_known_label(label: str, context: Context) -> bool:
    """Whether a text means normal or unlabelled, or names patterns of WM-811K."""
    known = {*map(plain, WM811K), *map(_key, listed(context.options.normal_labels))}
    keys = map(_key, label.split("+"))
    return all(key in known or _NORMAL.fullmatch(key) or _UNSURE.fullmatch(key) for key in keys)


def _key(label: str) -> str:
    return plain(label) if whole_number(label) is None else canonical(label)
