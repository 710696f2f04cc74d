# @package data.simulate.conditions
# Outdoors in a temperate climate, with wireless sensors.
defaults: [paper, _self_]
force_spread: 0.3
tilt_deg: 8
noise: 0.1
lag_s: 0.005
dead_probability: 0.05
stiffness_scatter: 0.01
seasonal_c: 10
daily_c: 4
weather_c: 3
sun_c: 8
softening_per_c: 0.001 # steel alone loses about a third of this; joints and bearings add the rest
softening_spread: 0.2
