# What every scikit-learn model shares. A model file adds its name, estimator and search.
wavelet: sym4
depth: 4

learners:
  estimator:
    feature: {name: wavelet, options: {wavelet: "${model.wavelet}", depth: "${model.depth}"}}
    classifier: {_target_: spanfuse.models.scikit.Scikit, estimator: "${model.estimator}"}
