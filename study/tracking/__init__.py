"""MLflow's copy of a study, which a separate process makes from the study's folder.

It never writes to the journal. It may import `trials` and whatever that may.
"""
