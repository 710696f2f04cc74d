# @package _global_
# A simulated stand-in for Teng's laboratory bridge.
defaults:
  - override /data: laboratory
  - override /model: teng_cnn

name: teng_laboratory
model: {batch_size: 16}
robustness: true
kalman: true
