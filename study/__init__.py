"""The search for good settings, on Ray Tune, Optuna and MLflow: `python -m study.search`.

`search` is the plan. It calls on `execution`, `tracking` and `output`, which know nothing of each
other. They may import `trials`, that may import the loose modules, and all may import `space`.
`reproduce` trains one run again, and `serving` is what MLflow loads a winner with.

Of wmocc, the study imports only the top level and what a package's `__init__` exports.
"""
