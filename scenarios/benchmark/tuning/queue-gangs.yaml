version: 1
title: Gangs among small jobs on two vendors, with estimates off by a factor of e
cluster:
  - {node: a100, count: 14, model: A100-80GB, gpus: 8, cpu: 96, memory: 1024Gi}
  - {node: mi300x, count: 6, model: MI300X, gpus: 8, cpu: 128, memory: 1536Gi}
workload:
  jobs: 4500
  arrivals: 80/h
  duration: {law: lognormal, median: 30m, sigma: 1.1, max: 4h}
  shapes:
    - {name: notebook, weight: 18, gpu_fraction: 0.4, cpu: 3, memory: 16Gi}
    - {name: tune, weight: 26, gpus: 1, cpu: 10, memory: 64Gi}
    - {name: cuda, weight: 12, gpus: 2, cpu: 20, memory: 128Gi, vendor: nvidia}
    - {name: eval, weight: 7, gpus: 4, cpu: 40, memory: 320Gi}
    - {name: node, weight: 3, gpus: 8, cpu: 80, memory: 768Gi}
    - {name: train, weight: 1.2, gpus: 8, replicas: 2, cpu: 80, memory: 768Gi}
queue: greedy
load: 0.8
estimates: "noisy:1"
seeds: 101..116
