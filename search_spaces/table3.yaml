# The five models of the paper's Table 3. Each is trained once, and all are finalists.
defect_share: 0.464
split_by: wafer

fixed:
  backbone: linear
  exposure_weight: 0
  scoring: loss
  threshold_rule: stepping
  nu: 0.1
  learning_rate: 0.001
  steps: 4000

configs:
  DSVDD: {reconstruction_weight: 0, adversarial_weight: 0, scoring: boundary, threshold_rule: zero}
  AAE: {prior: normal, hypersphere_weight: 0, relabel: false}
  AAE + DSVDD 1.0: {sigma_scale: 1.0}
  AAE + DSVDD 0.8: {sigma_scale: 0.8}
  AAE + DSVDD 1.2: {sigma_scale: 1.2}
