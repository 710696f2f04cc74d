# The same decks, labelled by where the steel corrodes.
defaults:
  - deck_delamination
  - _self_

simulate:
  name: deck_corrosion
  task: corrosion
  sources: [hcp, er, gpr]
