version: 1
title: Fractions on large nodes and small ones, some short of host memory
cluster:
  - {node: big, count: 40, model: V100-32GB, gpus: 8, cpu: 80, memory: 384Gi}
  - {node: small, count: 90, model: T4, gpus: 2, cpu: 48, memory: 256Gi}
workload:
  jobs: 1000
  shapes:
    - {name: tiny, weight: 8, gpu_fraction: 0.1, cpu: 1, memory: 8Gi}
    - {name: small, weight: 12, gpu_fraction: 0.26, cpu: 3, memory: 8Gi}
    - {name: third, weight: 9, gpu_fraction: 0.33, cpu: 8, memory: 32Gi}
    - {name: half, weight: 14, gpu_fraction: 0.48, cpu: 4, memory: 20Gi}
    - {name: most, weight: 10, gpu_fraction: 0.67, cpu: 8, memory: 24Gi}
    - {name: nearly, weight: 7, gpu_fraction: 0.83, cpu: 4, memory: 28Gi}
    - {name: whole, weight: 16, gpus: 1, cpu: 12, memory: 40Gi}
    - {name: loader, weight: 4, gpus: 1, cpu: 20, memory: 120Gi}
    - {name: quad, weight: 1, gpus: 4, cpu: 32, memory: 160Gi}
    - {name: train, weight: 0.6, gpus: 8, cpu: 64, memory: 320Gi}
mode: fill
load: 1
seeds: 101..116
