trials: 3
finalists: 2
retrain: {steps: 10}
fixed: {steps: 8, width: 4, latent_dim: 4, batch_size: 4, clean: false}
search:
  nu: {low: 0.3, high: 1}
