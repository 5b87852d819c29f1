version: 1
title: Memory requests on MIG cards and AMD partitions
cluster:
  - {node: h100, count: 6, model: H100-80GB, gpus: 4, sharing: mig, cpu: 96, memory: 768Gi}
  - {node: a30, count: 6, model: A30, gpus: 4, sharing: mig, cpu: 48, memory: 256Gi}
  - {node: qpx, model: MI300X, gpus: 4, sharing: "partition:QPX", cpu: 96, memory: 1024Gi}
workload:
  jobs: 6500
  arrivals: 120/h
  duration: {law: lognormal, median: 30m, sigma: 1.1, max: 4h}
  shapes:
    - {name: tiny, weight: 14, gpu_memory: 5Gi, cpu: 1, memory: 4Gi}
    - {name: small, weight: 20, gpu_memory: 9Gi, cpu: 2, memory: 8Gi}
    - {name: medium, weight: 18, gpu_memory: 19Gi, cpu: 3, memory: 16Gi}
    - {name: wide, weight: 6, gpu_memory: 22Gi, cpu: 3, memory: 16Gi}
    - {name: large, weight: 12, gpu_memory: 38Gi, cpu: 6, memory: 32Gi}
    - {name: full, weight: 4, gpu_memory: 76Gi, cpu: 12, memory: 96Gi}
queue: greedy
load: 0.78
seeds: 1..24
