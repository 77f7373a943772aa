"""Running trials on Ray: the cluster, its workers, and Tune's part in placing the trials.

Only this package imports Ray. It may import `trials` and whatever that may.
"""
