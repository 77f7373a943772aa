"""From a trained model to verdicts: scores, thresholds, their calibration and the table.

It may import `model`, `evaluation`, `io` and `data`, and nothing of training or synthesis.
"""
