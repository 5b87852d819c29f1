version: 1
title: Sliced GPUs and jobs of several, over a daily cycle
cluster:
  - {node: a100, count: 6, model: A100-80GB, gpus: 8, sharing: sliced, cpu: 96, memory: 768Gi}
  - {node: a10, count: 8, model: A10, gpus: 4, sharing: sliced, cpu: 48, memory: 192Gi}
workload:
  jobs: 4500
  arrivals: {pattern: daily, rate: 150/h, swing: 0.15}
  duration: {law: lognormal, median: 35m, sigma: 1.1, max: 4h}
  shapes:
    - {name: embed, weight: 14, gpu_memory: 3Gi, gpu_compute: 0.1, cpu: 1, memory: 4Gi}
    - {name: vision, weight: 12, gpu_memory: 10Gi, gpu_compute: 0.3, cpu: 3, memory: 12Gi}
    - {name: chat, weight: 16, gpu_memory: 20Gi, gpu_compute: 0.25, cpu: 3, memory: 16Gi}
    - {name: code, weight: 10, gpu_memory: 34Gi, gpu_compute: 0.4, cpu: 4, memory: 32Gi}
    - {name: large, weight: 6, gpu_memory: 56Gi, gpu_compute: 0.6, cpu: 8, memory: 64Gi}
    - {name: quad, weight: 1.5, gpus: 4, cpu: 32, memory: 160Gi}
queue: greedy
load: 0.8
seeds: 101..116
