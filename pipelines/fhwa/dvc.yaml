# Slab 1 of the FHWA Turner-Fairbank NDE laboratory (CC0).
vars:
  - url: https://github.com/TFHRCFASTNDElab/CHARISMA
    rev: 8735da127d902e2db8a6faef818d55f99947fd8e

stages:
  fetch:
    cmd:
      - dvc get ${url} impact-echo/PeakFrequencyMapping/data --rev ${rev} --out data/ie_slab1
      - dvc get ${url} electrical-resistivity/ERMapping/data --rev ${rev} --out data/er
      - dvc get ${url} half-cell-potential/HCPMapping/data --rev ${rev} --out data/hcp
    outs: [data]

  prepare:
    wdir: ../..
    cmd: spanfuse prepare pipelines/fhwa/slab1.yaml --out prepared/fhwa_slab.parquet
    deps:
      - pipelines/fhwa/data
      - pipelines/fhwa/slab1.yaml
      - src/spanfuse/data
      - src/spanfuse/readers
    outs:
      - prepared/fhwa_slab.parquet

  compare:
    wdir: ../..
    cmd: spanfuse compare prepared/fhwa_slab.parquet --conf conf experiment=fhwa_slab --out results/fhwa_slab
    params:
      - conf/experiment/fhwa_slab.yaml:
    deps:
      - prepared/fhwa_slab.parquet
      - conf/config.yaml
      - conf/model/auto.yaml
      - conf/model/conventional.yaml
      - conf/model/wavelet_svm.yaml
      - conf/split/auto.yaml
      - src/spanfuse
    outs:
      - results/fhwa_slab

metrics:
  - ../../results/fhwa_slab/metrics.json

plots:
  - ../../results/fhwa_slab/figures/reliability.csv: {x: confidence, y: observed}
