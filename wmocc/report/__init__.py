"""Pages for people: each is one HTML file that opens offline.

It is handed scores and verdicts, and may import `history`, `evaluation`, `verdicts`, `io` and
`data`.
"""

from typing import TYPE_CHECKING

from wmocc.lazy import on_first_use
from wmocc.report.digest import Digest
from wmocc.report.page import write as write_page
from wmocc.report.palette import BLUE, MUTED, ORANGE
from wmocc.report.wafer_page import score_page

if TYPE_CHECKING:
    from wmocc.report.metrics_page import evaluation_page, results_context
    from wmocc.report.plots import STYLE, figures

__all__ = [
    "BLUE",
    "MUTED",
    "ORANGE",
    "STYLE",
    "Digest",
    "evaluation_page",
    "figures",
    "results_context",
    "score_page",
    "write_page",
]

_HOMES = {
    "STYLE": "plots",
    "evaluation_page": "metrics_page",
    "figures": "plots",
    "results_context": "metrics_page",
}

# Imported on first use, so that the score page does not wait for matplotlib.
__getattr__ = on_first_use(__name__, _HOMES)
