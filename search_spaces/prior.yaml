# The conv detector with exposure: the DSVDD prior, the loss weights, the generator and the pool.
# No loss weight reaches zero, so every trial is an AAE + DSVDD. Sized for a laptop.
trials: 20
finalists: 3  # with the control, two rounds on two cores
defect_share: 0.464
pruning: {first_check: 4, reduction_factor: 3}

fixed:
  backbone: conv
  steps: 240

search:
  nu: {low: 0.3, high: 1.0}
  sigma_scale: {low: 0.6, high: 1.4}
  latent_dim: {low: 8, high: 64, log: true}
  reconstruction_weight: {low: 0.05, high: 1, log: true}
  adversarial_weight: {low: 0.001, high: 0.1, log: true}
  hypersphere_weight: {low: 0.4, high: 2, log: true}
  exposure_weight: {low: 0.5, high: 2.5, log: true}
  learning_rate: {low: 0.00005, high: 0.001, log: true}
  simulated_share: {low: 0.0, high: 0.4}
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

start:  # the defaults of `wmocc fit`
  nu: 0.8
  sigma_scale: 0.9
  latent_dim: 44
  reconstruction_weight: 0.16
  adversarial_weight: 0.047
  hypersphere_weight: 0.57
  exposure_weight: 1.9
  learning_rate: 0.00016
  simulated_share: 0.15
  clean_odds: 0.5
  slips: 0.04
  min_evidence: 12
  min_dies: 4
  blob_weight: 48
  band_weight: 8
  arc_weight: 22
  ring_weight: 14
  line_weight: 24
  field_weight: 4
  rate_weight: 7
  repeat_weight: 8
  shape_weight: 6
  stroke_weight: 16
