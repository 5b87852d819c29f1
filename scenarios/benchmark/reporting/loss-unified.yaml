version: 1
title: A daily cycle on pools of two sizes, with no estimates of durations
cluster:
  - {node: spark, count: 40, model: GB10, cpu: 20}
  - {node: studio, count: 12, model: M2-Ultra-192GB, cpu: 24, reserve: 16Gi}
workload:
  jobs: 3000
  arrivals: {pattern: daily, rate: 80/h, swing: 0.2}
  duration: {law: lognormal, median: 80m, sigma: 1, max: 12h}
  shapes:
    - {name: draft, weight: 10, gpu_memory: 6Gi, cpu: 2, memory: 2Gi}
    - {name: llm-8b, weight: 18, gpu_memory: 16Gi, cpu: 3, memory: 3Gi}
    - {name: vlm, weight: 10, gpu_memory: 26Gi, cpu: 6, memory: 6Gi}
    - {name: llm-32b, weight: 12, gpu_memory: 38Gi, cpu: 4, memory: 4Gi}
    - {name: llm-70b, weight: 9, gpu_memory: 68Gi, cpu: 4, memory: 6Gi}
    - {name: llm-120b, weight: 5, gpu_memory: 96Gi, cpu: 6, memory: 8Gi}
    - {name: llm-235b, weight: 2, gpu_memory: 150Gi, cpu: 8, memory: 10Gi}
queue: none
warmup: 6h
load: 0.9
estimates: none
seeds: 1..24
