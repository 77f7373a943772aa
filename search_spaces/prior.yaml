# The conv detector with exposure, searching the DSVDD prior and the loss weights.
# No weight reaches zero, so every trial is an AAE + DSVDD. Sized for a laptop.
trials: 20
finalists: 3  # with the control, two rounds on two cores
defect_share: 0.464
pruning: {first_check: 5, reduction_factor: 3}  # earlier checks hardly foretell the result

fixed:
  backbone: conv
  steps: 600

search:
  nu: {low: 0.3, high: 1.0}
  sigma_scale: {low: 0.6, high: 1.4}
  latent_dim: {low: 8, high: 64, log: true}
  reconstruction_weight: {low: 0.1, high: 10, log: true}
  adversarial_weight: {low: 0.001, high: 0.1, log: true}
  hypersphere_weight: {low: 0.5, high: 2, log: true}
  exposure_weight: {low: 0.5, high: 2, log: true}
  learning_rate: {low: 0.002, high: 0.008, log: true}

start:  # the defaults of `wmocc fit`
  nu: 0.44
  sigma_scale: 0.9
  latent_dim: 44
  reconstruction_weight: 0.16
  adversarial_weight: 0.047
  hypersphere_weight: 0.57
  exposure_weight: 1.9
  learning_rate: 0.0038
