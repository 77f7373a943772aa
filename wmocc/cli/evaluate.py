"""`wmocc evaluate`."""


def evaluate() -> None:
    """Measure a detector against labelled wafers."""
