# @package _global_
# A simulated stand-in for Teng's steel frame.
defaults:
  - override /data: frame
  - override /model: teng_cnn

name: teng_frame
model: {batch_size: 16}
robustness: true
kalman: true
