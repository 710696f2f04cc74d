# @package _global_
# Eight states of a simulated bridge outdoors.
defaults:
  - override /data: demo

name: demo
robustness: true
