"""The adversarial autoencoder with a Deep SVDD prior, and the inputs that it takes.

It may import `data`. It knows nothing of how it is trained or how defects are made up.
"""
