"""The adversarial autoencoder with a Deep SVDD prior, in torch, and its export.

It may import `runtime` and `data`. It knows nothing of training or of synthetic defects.
"""
