"""The one training loop, and what feeds it.

It may import `synthesis`, `verdicts`, `model` and `data`. Only fitting imports it.
"""
