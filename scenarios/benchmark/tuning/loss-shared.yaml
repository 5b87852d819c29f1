version: 1
title: Fractions and whole GPUs, with estimates off by a factor of e
cluster:
  - {node: big, count: 8, model: V100-32GB, gpus: 8, cpu: 88, memory: 512Gi}
  - {node: small, count: 10, model: T4, gpus: 2, cpu: 40, memory: 192Gi}
workload:
  jobs: 2400
  arrivals: 90/h
  duration: {law: lognormal, median: 35m, sigma: 1.3, max: 10h}
  shapes:
    - {name: tiny, weight: 8, gpu_fraction: 0.14, cpu: 2, memory: 8Gi}
    - {name: small, weight: 12, gpu_fraction: 0.3, cpu: 4, memory: 12Gi}
    - {name: half, weight: 14, gpu_fraction: 0.46, cpu: 4, memory: 20Gi}
    - {name: most, weight: 10, gpu_fraction: 0.64, cpu: 8, memory: 24Gi}
    - {name: nearly, weight: 7, gpu_fraction: 0.8, cpu: 6, memory: 32Gi}
    - {name: whole, weight: 16, gpus: 1, cpu: 12, memory: 48Gi}
    - {name: quad, weight: 1.5, gpus: 4, cpu: 36, memory: 200Gi}
    - {name: train, weight: 0.8, gpus: 8, cpu: 72, memory: 400Gi}
queue: none
warmup: 5h
load: 1
estimates: "noisy:1"
seeds: 101..116
