version: 1
title: Memory requests on MIG cards and AMD partitions, with no estimates
cluster:
  - {node: a80, count: 8, model: A100-80GB, gpus: 4, sharing: mig, cpu: 96, memory: 768Gi}
  - {node: a40, count: 6, model: A100-40GB, gpus: 4, sharing: mig, cpu: 64, memory: 512Gi}
  - {node: cpx, model: MI300X, gpus: 4, sharing: "partition:CPX", cpu: 96, memory: 1024Gi}
workload:
  jobs: 2400
  arrivals: 110/h
  duration: {law: lognormal, median: 1h, sigma: 1, max: 10h}
  shapes:
    - {name: tiny, weight: 12, gpu_memory: 4608Mi, cpu: 1, memory: 4Gi}
    - {name: small, weight: 20, gpu_memory: 9Gi, cpu: 2, memory: 8Gi}
    - {name: medium, weight: 18, gpu_memory: 19Gi, cpu: 3, memory: 16Gi}
    - {name: large, weight: 14, gpu_memory: 38Gi, cpu: 6, memory: 32Gi}
    - {name: full, weight: 6, gpu_memory: 77Gi, cpu: 12, memory: 96Gi}
queue: none
warmup: 5h
load: 0.95
estimates: none
seeds: 101..116
