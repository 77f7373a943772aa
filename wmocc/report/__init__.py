"""Pages for people: each is one HTML file that opens offline."""

from wmocc.report.results import evaluation_page
from wmocc.report.scores import score_page
from wmocc.report.study import Finalist, Trial, study_page

__all__ = ["Finalist", "Trial", "evaluation_page", "score_page", "study_page"]
