version: 1
title: Parts of GPUs and whole ones, on nodes short of CPU
cluster:
  - {node: big, count: 50, model: A100-80GB, gpus: 8, cpu: 96, memory: 768Gi}
  - {node: mid, count: 40, model: L40S, gpus: 4, cpu: 64, memory: 256Gi}
  - {node: small, count: 40, model: L4, gpus: 2, cpu: 16, memory: 96Gi}
workload:
  jobs: 1200
  shapes:
    - {name: embed, weight: 9, gpu_fraction: 0.15, cpu: 2, memory: 6Gi}
    - {name: asr, weight: 8, gpu_fraction: 0.22, cpu: 4, memory: 12Gi}
    - {name: rank, weight: 10, gpu_fraction: 0.35, cpu: 6, memory: 24Gi}
    - {name: chat, weight: 14, gpu_fraction: 0.45, cpu: 4, memory: 16Gi}
    - {name: vision, weight: 9, gpu_fraction: 0.55, cpu: 8, memory: 24Gi}
    - {name: code, weight: 8, gpu_fraction: 0.62, cpu: 3, memory: 20Gi}
    - {name: diffuse, weight: 7, gpu_fraction: 0.78, cpu: 6, memory: 32Gi}
    - {name: tune, weight: 14, gpus: 1, cpu: 10, memory: 48Gi}
    - {name: decode, weight: 6, gpus: 1, cpu: 24, memory: 64Gi}
    - {name: pair, weight: 3, gpus: 2, cpu: 20, memory: 128Gi}
    - {name: quad, weight: 1.5, gpus: 4, cpu: 40, memory: 200Gi}
    - {name: train, weight: 0.6, gpus: 8, cpu: 80, memory: 640Gi}
mode: fill
load: 1
seeds: 1..24
