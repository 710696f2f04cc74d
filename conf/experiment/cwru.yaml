# @package _global_
# Bearing faults, each motor load held out in turn. DATA is 'FOLDER/{label}/*_{group}.mat'.
name: cwru
data: {sample_rate: 12000, window: 100}
robustness: true
model:
  search: # `tune` adds these to the model's own
    data.window: [50, 100, 200]
    rules: [product, mean, majority]
