# The laboratory bridge's 6 states outdoors, on six days of a year.
defaults:
  - laboratory
  - override conditions: field
  - _self_

simulate:
  name: laboratory_field
  forces_n: [1000, 1000, 1000]
  splits: null
  days: 6
