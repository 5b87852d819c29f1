version: 1
title: Memory requests on MIG cards of two sizes, and on AMD partitions
cluster:
  - {node: a80, count: 30, model: A100-80GB, gpus: 4, sharing: mig, cpu: 96, memory: 768Gi}
  - {node: a40, count: 30, model: A100-40GB, gpus: 4, sharing: mig, cpu: 64, memory: 512Gi}
  - {node: qpx, count: 4, model: MI300X, gpus: 4, sharing: "partition:QPX", cpu: 96, memory: 1024Gi}
  - {node: cpx, count: 4, model: MI300X, gpus: 4, sharing: "partition:CPX", cpu: 128, memory: 1024Gi}
workload:
  jobs: 1000
  shapes:
    - {name: tiny, weight: 16, gpu_memory: 4608Mi, cpu: 1, memory: 4Gi}
    - {name: small, weight: 22, gpu_memory: 9Gi, cpu: 2, memory: 8Gi}
    - {name: medium, weight: 20, gpu_memory: 19Gi, cpu: 3, memory: 16Gi}
    - {name: wide, weight: 6, gpu_memory: 23Gi, cpu: 3, memory: 16Gi}
    - {name: large, weight: 14, gpu_memory: 38Gi, cpu: 6, memory: 32Gi}
    - {name: huge, weight: 4, gpu_memory: 46Gi, cpu: 6, memory: 48Gi}
    - {name: full, weight: 5, gpu_memory: 76Gi, cpu: 12, memory: 96Gi}
mode: fill
load: 1
seeds: 1..24
