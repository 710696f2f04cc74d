stages:
  prepare:
    cmd: spanfuse prepare --conf conf data=own --out prepared.parquet
    deps: [data]
    params: [{conf/data/own.yaml: null}]
    outs: [prepared.parquet]

  compare:
    cmd: spanfuse compare prepared.parquet --conf conf experiment=study --out results/compare
    deps: [prepared.parquet, conf/model/forest.yaml]
    params: [{conf/experiment/study.yaml: null}]
    outs: [results/compare]

  tune:
    cmd: spanfuse tune prepared.parquet --conf conf experiment=study model=network "beside=[]" --out results/tune
    deps: [prepared.parquet, network.py]
    params: [{conf/experiment/study.yaml: null}, {conf/model/network.yaml: null}]
    outs: [results/tune]

metrics:
  - results/compare/metrics.json
  - results/tune/metrics.json

plots:
  - results/tune/figures/trials.csv: {template: scatter, x: number, y: loss}
