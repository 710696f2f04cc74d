# @package _global_
# Mohamadi's corrosion task on simulated decks. Run it with `tune` for the paper's search.
defaults:
  - override /data: deck_corrosion
  - override /model: wavelet_svm

name: mohamadi_corrosion
binary: true
subsets: true
beside: [logistic, tree, mlp, conventional]
random_split: true
