# The same search as prior.yaml, over the paper's own model, input, score and threshold rule.
# The paper gives no layer widths, optimiser settings or loss weights, so those are searched too.
# The first two weights reach very low: where those terms rule the score, every trial ties with
# flagging everything, and the search has nothing to go on.
trials: 20
finalists: 3
defect_share: 0.464
split_by: wafer
pruning: {first_check: 2, reduction_factor: 3}  # its trials differ widely from the start
retrain: false

fixed:
  backbone: linear
  init: fresh
  exposure_weight: 0
  scoring: loss
  threshold_rule: stepping
  batch_size: 128
  steps: 800

search:
  nu: {low: 0.05, high: 1.0, log: true}
  sigma_scale: {low: 0.6, high: 1.4}
  latent_dim: {low: 8, high: 128, log: true}
  width: {choices: [16, 32, 64]}
  learning_rate: {low: 0.00003, high: 0.001, log: true}
  reconstruction_weight: {low: 0.0001, high: 1, log: true}
  adversarial_weight: {low: 0.00001, high: 0.1, log: true}
  hypersphere_weight: {low: 0.3, high: 10, log: true}
