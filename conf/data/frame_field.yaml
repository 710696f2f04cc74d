# The frame's 10 states outdoors, on six days of a year.
defaults:
  - frame
  - override conditions: field
  - _self_

simulate:
  name: frame_field
  forces_n: [1000, 1000, 1000]
  splits: null
  days: 6
