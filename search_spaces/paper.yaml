# The same search as prior.yaml, over the paper's own model, input, score and threshold rule.
# The paper gives no layer widths, optimiser settings or loss weights, so those are searched too.
trials: 36
finalists: 3
defect_share: 0.464
split_by: wafer

fixed:
  backbone: linear
  exposure_weight: 0
  scoring: loss
  threshold_rule: stepping
  steps: 2000

search:
  nu: {low: 0.01, high: 0.9, log: true}
  sigma_scale: {low: 0.6, high: 1.4}
  latent_dim: {low: 2, high: 128, log: true}
  width: {choices: [16, 32, 64]}
  learning_rate: {low: 0.0001, high: 0.01, log: true}
  reconstruction_weight: {low: 0.01, high: 100, log: true}
  adversarial_weight: {low: 0.001, high: 10, log: true}
  hypersphere_weight: {low: 0.001, high: 10, log: true}
