# @package _global_
# Four in-service decks, each held out in turn. DATA is pipelines/sdnet/sdnet.yaml.
name: sdnet
binary: true
beside: [wavelet_svm, conventional]
random_split: true
