"""The adversarial autoencoder with a Deep SVDD prior."""
