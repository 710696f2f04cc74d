# A stand-in for Teng's steel frame, whose recordings are not public.
defaults:
  - bridge
  - override structure: frame
  - override conditions: laboratory
  - _self_

simulate:
  name: frame
  damage: {states: [4, 14, 22, 64, 75, 96, 231, 239, 253]} # bottom chords, top chords, diagonals
  forces_n: [1000, 1000, 1000]
  splits: [train, train, test]
