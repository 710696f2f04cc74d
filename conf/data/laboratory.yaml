# A stand-in for Teng's bolted laboratory bridge, whose recordings are not public.
defaults:
  - bridge
  - override conditions: laboratory
  - _self_

simulate:
  name: laboratory
  damage: {states: [3, 20, 34, [3, 20], [3, 20, 34]]}
  forces_n: [1000, 1000, 1000]
  splits: [train, train, test]
