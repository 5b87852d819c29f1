# Give it --workload traces/openb-2023/openb_pod_list_gpuspec33.csv
version: 1
title: A steady load of openb's pods, a third of them tied to models
cluster:
  - {node: g2, count: 27, model: G2, gpus: 8, cpu: 96, memory: 384Gi}
  - {node: t4, count: 19, model: T4, gpus: 2, cpu: 104, memory: 512Gi}
  - {node: p100, count: 5, model: P100, gpus: 2, cpu: 16, memory: 120Gi}
  - {node: g3, count: 2, model: G3, gpus: 8, cpu: 128, memory: 768Gi}
  - {node: v16, count: 2, model: V100M16, gpus: 4, cpu: 32, memory: 128Gi}
  - {node: v32, model: V100M32, gpus: 8, cpu: 96, memory: 768Gi}
queue: none
warmup: 12h
load: 1
steady: 2d
cap_duration: 12h
seeds: 1..6
