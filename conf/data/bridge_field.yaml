# The bridge's 59 states outdoors, on six days of a year.
defaults:
  - bridge
  - override conditions: field
  - _self_

simulate:
  name: bridge_field
  forces_n: [1000]
  splits: null
  days: 6
