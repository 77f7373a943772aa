"""`wmocc score`."""


def score() -> None:
    """Score wafers and say which to look at."""
