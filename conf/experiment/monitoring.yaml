# @package _global_
# A simulated bridge through the seasons, learnt from its healthy days alone.
defaults:
  - override /data: monitoring

name: monitoring
task: novelty
