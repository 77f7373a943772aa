"""Scoring a folder's files as they arrive, and keeping all that was seen.

It may import all of wmocc but `cli`.
"""

from wmocc.watch.arrivals import Arrivals
from wmocc.watch.intake import Intake
from wmocc.watch.state import State

__all__ = ["Arrivals", "Intake", "State"]
