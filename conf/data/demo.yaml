# A quick study: 8 states of the bridge outdoors, on six days of a year.
defaults:
  - bridge
  - override conditions: field
  - _self_

simulate:
  name: demo
  damage: {states: [3, 14, 20, 31, 43, 50, 56]} # chords, a vertical, an end post, cross bars
  forces_n: [1000, 1000]
  splits: null
  days: 6
