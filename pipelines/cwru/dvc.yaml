# Bearing faults from the Case Western Reserve University Bearing Data Center (no licence stated).
# A DVC project of its own. `code` links to spanfuse's source, since .dvcignore applies only inside a project.
vars:
  - url: https://github.com/s-whynot/CWRU-dataset
    rev: 0d07cb1caf0a5a68a955c2f43cfc21b9a208406a

stages:
  fetch:
    cmd: dvc get ${url} 12k_Drive_End_Bearing_Fault_Data --rev ${rev} --out data
    outs: [data]

  prepare:
    cmd:
      - python manifest.py
      - spanfuse prepare cwru.csv --out prepared.parquet
    deps:
      - data
      - manifest.py
      - code/data
      - code/readers
    outs:
      - cwru.csv
      - prepared.parquet

  compare:
    cmd: spanfuse compare prepared.parquet --conf ../../conf experiment=cwru --out results
    params:
      - ../../conf/experiment/cwru.yaml:
    deps:
      - prepared.parquet
      - ../../conf/config.yaml
      - ../../conf/model/auto.yaml
      - ../../conf/split/auto.yaml
      - code
    outs:
      - results

metrics:
  - results/metrics.json

plots:
  - results/figures/reliability.csv: {x: confidence, y: observed}
