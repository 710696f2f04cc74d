# The log spectrum, and linear discriminant analysis with shrinkage.
name: auto
bins: 128
shrinkage: null

learners:
  spectrum:
    feature: {name: spectrum, options: {bins: "${model.bins}"}}
    classifier: {_target_: spanfuse.models.lda.Lda, shrinkage: "${model.shrinkage}"}

search:
  model.bins: [16, 32, 64, 128, 256]
  model.shrinkage: {low: 0.001, high: 0.9, log: true}
