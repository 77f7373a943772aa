"""Filling in a template, with its styles, scripts and figures inside it."""

import io
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from wmocc import wording
from wmocc.evaluation.bootstrap import RESAMPLES
from wmocc.io.outputs import replacing
from wmocc.report import drawings, palette

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write(path: str | Path, template: str, /, **context: Any) -> None:
    """`template` is `package/name.html`, and may extend those of wmocc."""
    package, name = template.split("/")
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("wmocc.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    formats = (wording.count, wording.figure, wording.percent, wording.setting, wording.span)
    pages.filters |= {each.__name__: each for each in (*formats, drawings.png, svg)}
    pages.globals |= {"palette": palette, "wording": wording, "RESAMPLES": RESAMPLES}
    with replacing(path) as draft:
        pages.get_template(name).stream(context).dump(str(draft), "utf-8", "replace")


def svg(figure: "Figure", description: str) -> Markup:
    """A figure as an element whose text stays text, set in the page's font."""
    from matplotlib import rc_context

    file = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "wmocc"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        figure.savefig(
            file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    box, body = re.findall(r'viewBox="(.*?)".*?>(.*)', file.getvalue(), re.DOTALL)[0]
    opening = Markup('<svg viewBox="{}" role="img" aria-label="{}" style="max-width: {}px">')
    return opening.format(box, description, round(figure.get_figwidth() * 104)) + Markup(body)
