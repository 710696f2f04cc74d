# Any scikit-learn classifier or pipeline, on the wavelet features.
defaults: [_scikit, _self_]

name: forest
estimator: {_target_: sklearn.ensemble.ExtraTreesClassifier, n_estimators: 30, min_samples_leaf: 2}
search:
  model.estimator.min_samples_leaf: {low: 1, high: 8}
