"""Wafers as plain lists, for comparing with what a file should hold."""

import numpy as np


def counts(wafers):
    """Each wafer's dies, and how many of them fail."""
    return np.transpose(wafers.counts()).tolist()


def grids(wafers):
    return [each.tolist() for each in wafers]
