# SDNET2021 impact echo, by Ichi and Dorafshan, as resampled by E. Hoxha (no licence stated).
# A DVC project of its own. `code` links to spanfuse's source, since .dvcignore applies only inside a project.
vars:
  - url: https://github.com/ehoxha91/impact_echo_datasets
    rev: ff970edfa89637623e13cd89132c5266862c6344

stages:
  fetch:
    cmd: dvc get ${url} IE_data_sdnet2021_500k_upsampled --rev ${rev} --out data
    outs: [data]

  prepare:
    cmd: spanfuse prepare sdnet.yaml --out prepared.parquet
    deps:
      - data
      - sdnet.yaml
      - code/data
      - code/readers
    outs:
      - prepared.parquet

  compare:
    cmd: spanfuse compare prepared.parquet --conf ../../conf experiment=sdnet --out results
    params:
      - ../../conf/experiment/sdnet.yaml:
    deps:
      - prepared.parquet
      - ../../conf/config.yaml
      - ../../conf/model/auto.yaml
      - ../../conf/model/conventional.yaml
      - ../../conf/model/wavelet_svm.yaml
      - ../../conf/split/auto.yaml
      - code
    outs:
      - results

metrics:
  - results/metrics.json

plots:
  - results/figures/reliability.csv: {x: confidence, y: observed}
