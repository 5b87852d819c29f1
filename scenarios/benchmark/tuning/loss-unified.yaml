version: 1
title: Short small jobs and long large ones, on pools of two sizes
cluster:
  - {node: thor, count: 30, model: Jetson-AGX-Thor, cpu: 14}
  - {node: max, count: 20, model: M2-Max, gpu_memory: 96Gi, cpu: 12}
workload:
  jobs: 2400
  arrivals: 100/h
  shapes:
    - {name: speech, weight: 14, gpu_memory: 5Gi, cpu: 2, memory: 1Gi, duration: {law: lognormal, median: 20m, sigma: 1.3, max: 6h}}
    - {name: llm-8b, weight: 18, gpu_memory: 15Gi, cpu: 2, memory: 3Gi, duration: {law: lognormal, median: 40m, sigma: 1.3, max: 10h}}
    - {name: llm-14b, weight: 14, gpu_memory: 28Gi, cpu: 3, memory: 3Gi, duration: {law: lognormal, median: 40m, sigma: 1.3, max: 10h}}
    - {name: llm-32b, weight: 10, gpu_memory: 44Gi, cpu: 3, memory: 4Gi, duration: {law: lognormal, median: 1h, sigma: 1, max: 10h}}
    - {name: llm-70b, weight: 6, gpu_memory: 74Gi, cpu: 4, memory: 6Gi, duration: {law: lognormal, median: 1h, sigma: 1, max: 10h}}
    - {name: llm-120b, weight: 3, gpu_memory: 104Gi, cpu: 6, memory: 8Gi, duration: {law: lognormal, median: 1h, sigma: 1, max: 10h}}
queue: none
warmup: 5h
load: 0.9
seeds: 101..116
