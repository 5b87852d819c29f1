version: 1
title: Models that need most of a pool, with estimates off by a factor of e
cluster:
  - {node: spark, count: 32, model: GB10, cpu: 20}
  - {node: studio, count: 8, model: M2-Ultra-192GB, cpu: 24, reserve: 16Gi}
workload:
  jobs: 6500
  arrivals: 120/h
  duration: {law: lognormal, median: 30m, sigma: 1.1, max: 4h}
  shapes:
    - {name: draft, weight: 12, gpu_memory: 7Gi, cpu: 2, memory: 1Gi}
    - {name: llm-8b, weight: 20, gpu_memory: 18Gi, cpu: 2, memory: 2Gi}
    - {name: vlm, weight: 10, gpu_memory: 24Gi, cpu: 5, memory: 4Gi}
    - {name: llm-32b, weight: 12, gpu_memory: 36Gi, cpu: 4, memory: 4Gi}
    - {name: llm-70b, weight: 7, gpu_memory: 72Gi, cpu: 4, memory: 6Gi}
    - {name: llm-120b, weight: 4, gpu_memory: 100Gi, cpu: 6, memory: 8Gi}
    - {name: llm-235b, weight: 1.2, gpu_memory: 152Gi, cpu: 8, memory: 8Gi}
queue: greedy
load: 0.76
estimates: "noisy:1"
seeds: 1..24
