version: 1
title: Memory requests on MIG cards of three sizes, and on AMD partitions
cluster:
  - {node: h100, count: 20, model: H100-80GB, gpus: 8, sharing: mig, cpu: 128, memory: 1024Gi}
  - {node: a40, count: 12, model: A100-40GB, gpus: 4, sharing: mig, cpu: 64, memory: 512Gi}
  - {node: a30, count: 20, model: A30, gpus: 2, sharing: mig, cpu: 32, memory: 128Gi}
  - {node: cpx, count: 3, model: MI300X, gpus: 8, sharing: "partition:CPX", cpu: 192, memory: 1536Gi}
workload:
  jobs: 1000
  shapes:
    - {name: tiny, weight: 10, gpu_memory: 5Gi, cpu: 1, memory: 4Gi}
    - {name: small, weight: 24, gpu_memory: 9Gi, cpu: 2, memory: 8Gi}
    - {name: mid, weight: 6, gpu_memory: 11Gi, cpu: 2, memory: 8Gi}
    - {name: medium, weight: 16, gpu_memory: 18Gi, cpu: 3, memory: 16Gi}
    - {name: wide, weight: 7, gpu_memory: 22Gi, cpu: 4, memory: 24Gi}
    - {name: large, weight: 14, gpu_memory: 37Gi, cpu: 6, memory: 32Gi}
    - {name: full, weight: 7, gpu_memory: 75Gi, cpu: 12, memory: 96Gi}
mode: fill
load: 1
seeds: 101..116
