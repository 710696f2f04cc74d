# @package _global_
# FHWA's laboratory slab 1. DATA is pipelines/fhwa/slab1.yaml.
name: fhwa_slab
binary: true
subsets: true
beside: [wavelet_svm, conventional]
random_split: true
