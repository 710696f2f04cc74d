# @package data.simulate.conditions
# Indoors, with wired sensors: a hand swings the hammer, and bolts settle between hits.
defaults: [paper, _self_]
force_spread: 0.2
tilt_deg: 5
noise: 0.03
stiffness_scatter: 0.01
