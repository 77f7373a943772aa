"""Pages for people: each is one HTML file that opens offline.

It is handed scores and verdicts, and may import `evaluation`, `verdicts`, `io` and `data`.
"""

from wmocc.report.metrics_page import context as results_context
from wmocc.report.metrics_page import evaluation_page
from wmocc.report.page import write as write_page
from wmocc.report.palette import BLUE, MUTED, ORANGE
from wmocc.report.plots import STYLE, figures
from wmocc.report.wafer_page import score_page

__all__ = [
    "BLUE",
    "MUTED",
    "ORANGE",
    "STYLE",
    "evaluation_page",
    "figures",
    "results_context",
    "score_page",
    "write_page",
]
