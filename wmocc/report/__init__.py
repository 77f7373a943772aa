"""Pages for people: each is one HTML file that opens offline.

It is handed scores and verdicts, and may import `evaluation`, `verdicts`, `io` and `data`.
"""

from wmocc.report.metrics_page import evaluation_page
from wmocc.report.wafer_page import score_page

__all__ = ["evaluation_page", "score_page"]
