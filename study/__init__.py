"""The search for good settings, on Ray Tune, Optuna and MLflow: `python -m study.search`."""
