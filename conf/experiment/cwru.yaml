# @package _global_
# Bearing faults, each motor load held out in turn. DATA is 'FOLDER/{label}/*_{group}.mat'.
name: cwru
data: {sample_rate: 12000, window: 100}
robustness: true
