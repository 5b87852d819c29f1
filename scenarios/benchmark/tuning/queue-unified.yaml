version: 1
title: Bursts of models on pools of two sizes
cluster:
  - {node: thor, count: 24, model: Jetson-AGX-Thor, cpu: 14}
  - {node: max, count: 16, model: M2-Max, gpu_memory: 96Gi, cpu: 12}
workload:
  jobs: 4500
  arrivals: {pattern: bursty, rate: 110/h, burst_size: 2}
  duration: {law: lognormal, median: 30m, sigma: 1.2, max: 6h}
  shapes:
    - {name: speech, weight: 12, gpu_memory: 6Gi, cpu: 1, memory: 1Gi}
    - {name: llm-8b, weight: 20, gpu_memory: 16Gi, cpu: 2, memory: 2Gi}
    - {name: llm-14b, weight: 12, gpu_memory: 29Gi, cpu: 3, memory: 3Gi}
    - {name: llm-32b, weight: 10, gpu_memory: 42Gi, cpu: 3, memory: 4Gi}
    - {name: llm-70b, weight: 6, gpu_memory: 76Gi, cpu: 4, memory: 6Gi}
    - {name: llm-120b, weight: 3, gpu_memory: 106Gi, cpu: 6, memory: 6Gi}
queue: greedy
load: 0.78
seeds: 101..116
