# Bearing faults from the Case Western Reserve University Bearing Data Center (no licence stated).
vars:
  - url: https://github.com/s-whynot/CWRU-dataset
    rev: 0d07cb1caf0a5a68a955c2f43cfc21b9a208406a

stages:
  fetch:
    cmd: dvc get ${url} 12k_Drive_End_Bearing_Fault_Data --rev ${rev} --out data
    outs: [data]

  prepare:
    wdir: ../..
    cmd:
      - python pipelines/cwru/manifest.py
      - spanfuse prepare pipelines/cwru/cwru.csv --out prepared/cwru.parquet
    deps:
      - pipelines/cwru/data
      - pipelines/cwru/manifest.py
      - src/spanfuse/data
      - src/spanfuse/readers
    outs:
      - pipelines/cwru/cwru.csv
      - prepared/cwru.parquet

  compare:
    wdir: ../..
    cmd: spanfuse compare prepared/cwru.parquet --conf conf experiment=cwru --out results/cwru
    params:
      - conf/experiment/cwru.yaml:
    deps:
      - prepared/cwru.parquet
      - conf/config.yaml
      - conf/model/auto.yaml
      - conf/split/auto.yaml
      - src/spanfuse
    outs:
      - results/cwru

metrics:
  - ../../results/cwru/metrics.json

plots:
  - ../../results/cwru/figures/reliability.csv: {x: confidence, y: observed}
