version: 1
title: Named MIG profiles and whole cards, with rough estimates
cluster:
  - {node: a100, count: 10, model: A100-40GB, gpus: 4, sharing: mig, cpu: 64, memory: 512Gi}
workload:
  jobs: 4500
  arrivals: 110/h
  duration: {law: lognormal, median: 30m, sigma: 1.2, max: 6h}
  shapes:
    - {name: one, weight: 30, profile: 1g.5gb, cpu: 1, memory: 8Gi}
    - {name: two, weight: 18, profile: 2g.10gb, cpu: 3, memory: 16Gi}
    - {name: three, weight: 12, profile: 3g.20gb, cpu: 6, memory: 32Gi}
    - {name: four, weight: 8, profile: 4g.20gb, cpu: 6, memory: 32Gi}
    - {name: seven, weight: 7, gpus: 1, cpu: 12, memory: 96Gi}
queue: greedy
load: 0.87
estimates: "noisy:0.5"
seeds: 101..116
