# SDNET2021 impact echo, by Ichi and Dorafshan, as resampled by E. Hoxha (no licence stated).
vars:
  - url: https://github.com/ehoxha91/impact_echo_datasets
    rev: ff970edfa89637623e13cd89132c5266862c6344

stages:
  fetch:
    cmd: dvc get ${url} IE_data_sdnet2021_500k_upsampled --rev ${rev} --out data
    outs: [data]

  prepare:
    wdir: ../..
    cmd: spanfuse prepare pipelines/sdnet/sdnet.yaml --out prepared/sdnet.parquet
    deps:
      - pipelines/sdnet/data
      - pipelines/sdnet/sdnet.yaml
      - src/spanfuse/data
      - src/spanfuse/readers
    outs:
      - prepared/sdnet.parquet

  compare:
    wdir: ../..
    cmd: spanfuse compare prepared/sdnet.parquet --conf conf experiment=sdnet --out results/sdnet
    params:
      - conf/experiment/sdnet.yaml:
    deps:
      - prepared/sdnet.parquet
      - conf/config.yaml
      - conf/model/auto.yaml
      - conf/model/conventional.yaml
      - conf/model/wavelet_svm.yaml
      - conf/split/auto.yaml
      - src/spanfuse
    outs:
      - results/sdnet

metrics:
  - ../../results/sdnet/metrics.json

plots:
  - ../../results/sdnet/figures/reliability.csv: {x: confidence, y: observed}
