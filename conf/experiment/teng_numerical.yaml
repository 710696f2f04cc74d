# @package _global_
# Teng's numerical bridge: 59 states, simulated.
defaults:
  - override /data: bridge
  - override /model: teng_cnn

name: teng_numerical
model: {batch_size: 16}
robustness: true
kalman: true
