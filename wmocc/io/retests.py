"""Several passes over one wafer: a retest replaces results, and any other is another map."""

import numpy as np

from wmocc.data.maps import FAIL, MAX_SIDE, PASS
from wmocc.errors import WmoccError
from wmocc.io.context import Context
from wmocc.io.passes import Pass, joint_axes, mirrored, overlaid
from wmocc.io.times import moment
from wmocc.wording import some

WHOLE = 0.9  # of the dies tested so far: a pass that covers as many is a full one
FEW_GOOD, FEW_GOOD_SHARE = 8, 0.05  # passing dies that a retest may probe for no evident reason


def is_retest(earlier: np.ndarray, probed: np.ndarray) -> bool:
    """Whether a pass over the dies in `probed` aims at those that failed or were not tested."""
    _, passed, failed = np.bincount(earlier.ravel(), minlength=3).tolist()
    fresh, good, bad = np.bincount(earlier[probed], minlength=3).tolist()
    if fresh > good + bad:
        return True
    if good + bad >= max(WHOLE * (passed + failed), 4):
        return False
    if good <= max(FEW_GOOD, FEW_GOOD_SHARE * passed):
        return True
    # A multi-site card may probe more good dies than bad ones, but far from all the good ones.
    aimed = 2 * bad > failed and bad * passed >= 2 * good * failed
    return aimed or (2 * good <= passed and fresh + bad >= good)


def merge(passes: list[Pass], context: Context) -> list[Pass | None]:
    """For each pass, a map or None. A wafer's maps take the places of its first passes.

    With no lot, only passes from one file are one wafer's: two files may each have a wafer 1.
    """
    wafers: dict[tuple[str, ...], list[int]] = {}
    for place, each in enumerate(passes):
        within = "" if each.text.get("lot") else each.text["source"]
        wafers.setdefault((*each.identity, within), []).append(place)
    found: list[Pass | None] = list(passes)
    merged, parted = [], []
    for places in wafers.values():
        if len(places) > 1:
            own = [passes[place] for place in places]
            maps = _maps(_in_order(own), context)
            for number, place in enumerate(places):
                found[place] = maps[number] if number < len(maps) else None
            name = " ".join(own[0].text.get(part, "") for part in ("lot", "wafer")).strip()
            if len(maps) < len({each.text["source"] for each in own}):
                merged.append(name)
            if len(maps) > 1:
                parted.append(name)
    if merged:
        context.note(f"Merged the tests of wafers that are in several files: {some(merged, 3)}.")
    if parted:
        context.note(f"Each further pass that is no retest is a map of its own: {some(parted, 3)}.")
    return found


def _in_order(passes: list[Pass]) -> list[Pass]:
    """By time if all have one. Else as they were read, but no retest comes first."""
    if all(each.text.get("time") for each in passes):
        passes = sorted(passes, key=lambda each: moment(each.text["time"]))
        if passes[0].text["time"] != passes[1].text["time"]:
            return passes
    for place, later in enumerate(passes[1:], 1):
        if not later.says_retest and later.text["source"] != passes[0].text["source"]:
            if passes[0].says_retest or _picks_failures(passes[0], later):
                return [later, *passes[:place], *passes[place + 1 :]]
            break
    return passes


def _picks_failures(few: Pass, whole: Pass) -> bool:
    axes = _checked_axes(few, whole)
    cells = whole.on(axes)
    under = cells[few.on(axes) > 0]
    return bool(2 * len(under) < np.count_nonzero(cells) and (under == FAIL).mean() > 0.5)


def _maps(passes: list[Pass], context: Context) -> list[Pass]:
    maps = passes[:1]
    for each in passes[1:]:
        last = maps[-1]
        if _has_another_origin(each, last):
            maps.append(_further(each, len(maps) + 1))
            continue
        later = _facing(each, last)
        axes = _checked_axes(last, later)
        before, after = last.on(axes), later.on(axes)
        copy = later.text.get("time") and later.text["time"] == last.text.get("time")
        if copy and np.array_equal(before, after):  # one test, saved twice
            continue
        if not _differ(last, later, "notch") and (each.says_retest or is_retest(before, after > 0)):
            context.retests += int(np.count_nonzero(before[after > 0]))
            maps[-1] = overlaid(last, later)
        else:
            maps.append(_further(each, len(maps) + 1))
    return maps


def _further(each: Pass, number: int) -> Pass:
    step = f"{each.text.get('step', '')} pass {number}".strip()
    return Pass(each.axes, each.layers, each.text | {"step": step}, each.extra)


def _has_another_origin(later: Pass, earlier: Pass) -> bool:
    """Whether a pass has the earlier one's round outline in other coordinates, as an export may."""
    shape, outline = earlier.cells.shape, earlier.cells > 0
    if later.cells.shape != shape or min(shape) < 4 or outline.mean() > WHOLE:
        return False
    if all(map(np.array_equal, later.axes, earlier.axes)):
        return False
    if later.says_retest and any(_differ(earlier, later, name) for name in ("x_axis", "y_axis")):
        return False
    return bool(np.count_nonzero(outline != (later.cells > 0)) <= (1 - WHOLE) * outline.sum())


def _facing(later: Pass, earlier: Pass) -> Pass:
    """The later pass with its axes running as the earlier one's do.

    It turns about the centre that both state, zero or the wafer's middle: whichever fits best.
    """

    def fit(turned: Pass) -> tuple[int, int]:
        axes = _checked_axes(earlier, turned)
        under = earlier.on(axes)[turned.on(axes) > 0]
        return int(np.count_nonzero(under)), -int(np.count_nonzero(under == PASS))

    for axis, name in enumerate("yx"):
        if _differ(earlier, later, f"{name}_axis"):
            centres = [each.text.get(f"{name}_centre", "") for each in (earlier, later)]
            totals = [sum(map(float, centres))] if all(centres) else []
            totals += [0, earlier.axes[axis][0] + earlier.axes[axis][-1]]
            later = max((mirrored(later, axis, total) for total in totals), key=fit)
    return later


def _differ(first: Pass, second: Pass, name: str) -> bool:
    return len({first.text.get(name, ""), second.text.get(name, "")} - {""}) > 1


def _checked_axes(first: Pass, second: Pass) -> tuple[np.ndarray, np.ndarray]:
    axes = joint_axes(first, second)
    if max(map(len, axes)) > 2 * MAX_SIDE:
        raise WmoccError(
            f"{first.text['source']} and {second.text['source']} put wafer {first.text['wafer']} "
            f"on a grid over the limit of {MAX_SIDE:,} dies a side. Give them one origin."
        )
    return axes
