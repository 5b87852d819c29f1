version: 1
title: Gangs that must keep to a rack, and jobs tied to a model
cluster:
  - {node: r1, count: 8, model: A100-80GB, gpus: 8, cpu: 96, memory: 1024Gi, rack: r1}
  - {node: r2, count: 8, model: A100-80GB, gpus: 8, cpu: 96, memory: 1024Gi, rack: r2}
  - {node: r3, count: 12, model: V100-32GB, gpus: 4, cpu: 40, memory: 256Gi, rack: r3}
workload:
  jobs: 2400
  arrivals: 80/h
  duration: {law: lognormal, median: 40m, sigma: 1.2, max: 10h}
  shapes:
    - {name: notebook, weight: 20, gpu_fraction: 0.35, cpu: 3, memory: 12Gi}
    - {name: tune, weight: 26, gpus: 1, cpu: 9, memory: 56Gi}
    - {name: legacy, weight: 6, gpus: 1, cpu: 8, memory: 48Gi, models: V100}
    - {name: eval, weight: 10, gpus: 2, cpu: 18, memory: 112Gi}
    - {name: sweep, weight: 3, gpus: 4, replicas: 2, cpu: 36, memory: 224Gi, within: rack}
    - {name: train, weight: 1.5, gpus: 8, replicas: 2, cpu: 80, memory: 768Gi, within: rack}
queue: none
warmup: 5h
load: 1
topology: rack
seeds: 101..116
