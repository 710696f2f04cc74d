# One deck, surveyed every year while its delaminations spread.
defaults:
  - deck_delamination
  - _self_

simulate:
  name: deck_surveys
  decks: 1
  surveys: 5
