# The five models of the paper's Table 3. Each is trained once, and all are finalists.
# What the paper does not give is from a winner of paper.yaml on WM-811K.
defect_share: 0.464
split_by: wafer

fixed:
  backbone: linear
  init: fresh
  exposure_weight: 0
  scoring: loss
  threshold_rule: stepping
  batch_size: 128
  steps: 800
  width: 32
  latent_dim: 79
  nu: 0.42
  learning_rate: 0.00022
  reconstruction_weight: 0.00016
  adversarial_weight: 0.00083
  hypersphere_weight: 3

configs:
  DSVDD: {reconstruction_weight: 0, adversarial_weight: 0, scoring: boundary, threshold_rule: zero}
  AAE: {prior: normal, hypersphere_weight: 0, relabel: false, reconstruction_weight: 1}
  AAE + DSVDD 1.0: {sigma_scale: 1.0}
  AAE + DSVDD 0.8: {sigma_scale: 0.8}
  AAE + DSVDD 1.2: {sigma_scale: 1.2}
