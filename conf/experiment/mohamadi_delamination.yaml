# @package _global_
# Mohamadi's delamination task on simulated decks. Run it with `tune` for the paper's search.
defaults:
  - override /data: deck_delamination
  - override /model: wavelet_svm

name: mohamadi_delamination
binary: true
subsets: true
beside: [logistic, tree, mlp, conventional]
random_split: true
