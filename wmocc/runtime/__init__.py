"""A trained network as ONNX graphs, and the canvases that they take.

It may import `data`. It needs no torch, which only defines and trains the network.
"""
