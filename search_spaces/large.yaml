# prior.yaml with wider models, longer trials and more settings searched, for a GPU cluster.
trials: 400
finalists: 5
random_trials: 32
defect_share: 0.464
pruning: {first_check: 5, reduction_factor: 3}  # earlier checks hardly foretell the result
retrain: {steps: 24000, seeds: 3}

fixed:
  backbone: conv
  steps: 8000
  batch_size: 128

search:
  width: {choices: [16, 32, 48, 64]}  # 16 starts from the shipped detector, the others afresh
  learning_rate: {low: 0.00002, high: 0.008, log: true}
  weight_decay: {low: 0.01, high: 0.3, log: true}
  simulated_share: {low: 0.0, high: 0.6}
  nu: {low: 0.3, high: 1.0}
  sigma_scale: {low: 0.6, high: 1.4}
  latent_dim: {low: 8, high: 128, log: true}
  reconstruction_weight: {low: 0.1, high: 10, log: true}
  adversarial_weight: {low: 0.001, high: 0.1, log: true}
  hypersphere_weight: {low: 0.4, high: 2.5, log: true}
  exposure_weight: {low: 0.4, high: 2.5, log: true}
  clean_odds: {low: 0.05, high: 100, log: true}
  slips: {low: 0.006, high: 0.05, log: true}
  min_evidence: {low: 6, high: 24}
  min_dies: {low: 2, high: 8}
  blob_weight: {low: 0, high: 100}
  band_weight: {low: 0, high: 16}
  arc_weight: {low: 0, high: 40}
  ring_weight: {low: 0, high: 24}
  line_weight: {low: 0, high: 48}
  field_weight: {low: 0, high: 8}
  rate_weight: {low: 0, high: 14}
  repeat_weight: {low: 0, high: 16}
  shape_weight: {low: 0, high: 12}
  stroke_weight: {low: 0, high: 32}
