"""Which trials run, what the journal records of them, and which of them wins.

It knows Optuna, but neither Ray nor MLflow. It may import `space` and the loose modules.
"""
