version: 1
title: Gangs that must keep to a rack, among small jobs
cluster:
  - {node: r1, count: 6, model: H100-80GB, gpus: 8, cpu: 112, memory: 1024Gi, rack: r1}
  - {node: r2, count: 6, model: H100-80GB, gpus: 8, cpu: 112, memory: 1024Gi, rack: r2}
  - {node: r3, count: 6, model: H100-80GB, gpus: 8, cpu: 112, memory: 1024Gi, rack: r3}
  - {node: r4, count: 6, model: A100-80GB, gpus: 8, cpu: 96, memory: 768Gi, rack: r4}
workload:
  jobs: 6500
  arrivals: 80/h
  duration: {law: lognormal, median: 30m, sigma: 1.2, max: 6h}
  shapes:
    - {name: notebook, weight: 16, gpu_fraction: 0.5, cpu: 4, memory: 24Gi}
    - {name: debug, weight: 30, gpus: 1, cpu: 10, memory: 64Gi}
    - {name: tune, weight: 14, gpus: 2, cpu: 24, memory: 160Gi}
    - {name: eval, weight: 8, gpus: 4, cpu: 44, memory: 320Gi}
    - {name: shards, weight: 2, gpus: 2, replicas: 3, cpu: 20, memory: 128Gi, within: rack}
    - {name: node, weight: 4, gpus: 8, cpu: 88, memory: 704Gi}
    - {name: train, weight: 1.5, gpus: 8, replicas: 2, cpu: 96, memory: 768Gi, models: H100, within: rack}
queue: greedy
load: 0.82
topology: rack
seeds: 1..24
