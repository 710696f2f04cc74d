# @package _global_
# The same study outdoors, on days that training never saw.
defaults:
  - override /data: frame_field
  - override /model: teng_cnn

name: teng_frame_field
model: {batch_size: 16}
split: {folds: 2}
robustness: true
