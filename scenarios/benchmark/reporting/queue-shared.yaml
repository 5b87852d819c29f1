version: 1
title: Bursts of fractional jobs and a few whole nodes, with rough estimates
cluster:
  - {node: a100, count: 8, model: A100-80GB, gpus: 8, cpu: 96, memory: 768Gi}
  - {node: t4, count: 12, model: T4, gpus: 2, cpu: 32, memory: 128Gi}
workload:
  jobs: 6500
  arrivals: {pattern: bursty, rate: 100/h, burst_size: 2}
  duration: {law: lognormal, median: 30m, sigma: 1.1, max: 4h}
  shapes:
    - {name: embed, weight: 10, gpu_fraction: 0.12, cpu: 1, memory: 4Gi}
    - {name: asr, weight: 12, gpu_fraction: 0.28, cpu: 4, memory: 12Gi}
    - {name: chat, weight: 16, gpu_fraction: 0.42, cpu: 4, memory: 16Gi}
    - {name: code, weight: 10, gpu_fraction: 0.58, cpu: 6, memory: 24Gi}
    - {name: diffuse, weight: 8, gpu_fraction: 0.72, cpu: 6, memory: 32Gi}
    - {name: tune, weight: 18, gpus: 1, cpu: 12, memory: 56Gi}
    - {name: pair, weight: 3, gpus: 2, cpu: 20, memory: 112Gi}
    - {name: quad, weight: 1.5, gpus: 4, cpu: 40, memory: 256Gi}
    - {name: train, weight: 0.7, gpus: 8, cpu: 80, memory: 640Gi}
queue: greedy
load: 0.81
estimates: "noisy:0.5"
seeds: 1..24
