"""What many judged lots say together: which flags are one excursion, and which tool they share.

It works on plain records, and may import `data` alone.
"""

from wmocc.history.excursions import Excursion, excursions
from wmocc.history.records import Record, column

__all__ = ["Excursion", "Record", "column", "excursions"]
