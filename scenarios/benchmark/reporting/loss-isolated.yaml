version: 1
title: Named MIG profiles and whole cards, with estimates off by a factor of e
cluster:
  - {node: a100, count: 16, model: A100-80GB, gpus: 4, sharing: mig, cpu: 96, memory: 768Gi}
workload:
  jobs: 3000
  arrivals: 100/h
  duration: {law: lognormal, median: 45m, sigma: 1.3, max: 12h}
  shapes:
    - {name: one, weight: 26, profile: 1g.10gb, cpu: 2, memory: 8Gi}
    - {name: one-wide, weight: 8, profile: 1g.20gb, cpu: 2, memory: 16Gi}
    - {name: two, weight: 20, profile: 2g.20gb, cpu: 4, memory: 16Gi}
    - {name: three, weight: 14, profile: 3g.40gb, cpu: 6, memory: 32Gi}
    - {name: four, weight: 9, profile: 4g.40gb, cpu: 8, memory: 48Gi}
    - {name: seven, weight: 8, gpus: 1, cpu: 16, memory: 96Gi}
queue: none
warmup: 6h
load: 1
estimates: "noisy:1"
seeds: 1..24
