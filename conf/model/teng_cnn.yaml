# Teng et al. 2021: a network per sensor, and one on all sensors stacked.
name: teng_cnn
architecture: spanfuse.models.architectures.TengCnn
options: {width: 128, kernel: 3}
max_steps: 1400
batch_size: 32
learning_rate: 1.0e-3
converged_loss: null
accelerator: auto

learners:
  network:
    feature: {name: raw}
    sources: waveforms
    levels: [single, data]
    classifier:
      _target_: spanfuse.models.network.Network
      architecture: ${model.architecture}
      options: ${model.options}
      max_steps: ${model.max_steps}
      batch_size: ${model.batch_size}
      learning_rate: ${model.learning_rate}
      converged_loss: ${model.converged_loss}
      accelerator: ${model.accelerator}

search:
  model.options.width: [16, 32, 64, 128]
  model.options.kernel: [3, 5, 9]
  model.learning_rate: {low: 1.0e-4, high: 1.0e-2, log: true}
