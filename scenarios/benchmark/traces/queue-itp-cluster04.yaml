# Give it --workload traces/microsoft-itp-2021/cluster04.csv
version: 1
title: A steady load of Microsoft's whole-GPU training jobs
cluster:
  - {node: v100, count: 64, model: V100-32GB, gpus: 8}
queue: greedy
load: 0.85
steady: 30d
cap_duration: 12h
seeds: 1..6
