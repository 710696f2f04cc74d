# Teng's numerical study. The model is linear, so each test hit is exactly 0.8 times a training hit.
defaults:
  - structure: bridge
  - conditions: paper
  - _self_

window: 100
align: false
simulate:
  _target_: spanfuse.simulate.trials
  name: bridge
  damage: {stiffness_loss: 0.6, states: ["1-58"]}
  excitation: hammer
  forces_n: [1000, 800]
  splits: [train, test]
  contact_s: 0.002
  rate_hz: 100
  samples: 400
  days: 1
  every_days: 61 # so that six days span the seasons
  seed: ${seed}
