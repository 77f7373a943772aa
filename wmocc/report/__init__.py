"""Pages for people: each is one HTML file that opens offline."""

from wmocc.report.study import Finalist, Trial, study_page

__all__ = ["Finalist", "Trial", "study_page"]
