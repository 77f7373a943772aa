"""From a trained model to verdicts: scores, thresholds, their calibration and the table.

It may import `runtime`, `evaluation`, `io` and `data`, and nothing of training or synthesis. It
imports `model`, and with it torch, only to export a graph or to use a GPU.
"""
