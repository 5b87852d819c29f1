version: 1
title: Sliced GPUs that book compute as well as memory
cluster:
  - {node: l40s, count: 12, model: L40S, gpus: 4, sharing: sliced, cpu: 48, memory: 256Gi}
  - {node: h100, count: 4, model: H100-80GB, gpus: 8, sharing: sliced, cpu: 96, memory: 1024Gi}
workload:
  jobs: 3000
  arrivals: 130/h
  shapes:
    - {name: embed, weight: 14, gpu_memory: 4Gi, gpu_compute: 0.15, cpu: 1, memory: 4Gi, duration: {law: lognormal, median: 20m, sigma: 1.2, max: 6h}}
    - {name: rerank, weight: 10, gpu_memory: 7Gi, gpu_compute: 0.25, cpu: 2, memory: 8Gi, duration: {law: lognormal, median: 20m, sigma: 1.2, max: 6h}}
    - {name: chat, weight: 16, gpu_memory: 18Gi, gpu_compute: 0.2, cpu: 3, memory: 16Gi, duration: {law: lognormal, median: 1h, sigma: 1.2, max: 12h}}
    - {name: vision, weight: 10, gpu_memory: 13Gi, gpu_compute: 0.4, cpu: 4, memory: 16Gi, duration: {law: lognormal, median: 30m, sigma: 1.2, max: 8h}}
    - {name: code, weight: 10, gpu_memory: 27Gi, gpu_compute: 0.3, cpu: 4, memory: 24Gi, duration: {law: lognormal, median: 1h, sigma: 1.2, max: 12h}}
    - {name: large, weight: 7, gpu_memory: 40Gi, gpu_compute: 0.5, cpu: 6, memory: 48Gi, duration: {law: lognormal, median: 1h, sigma: 1.2, max: 12h}}
    - {name: xl, weight: 4, gpu_memory: 62Gi, gpu_compute: 0.6, cpu: 8, memory: 64Gi, duration: {law: lognormal, median: 1h, sigma: 1.2, max: 12h}}
    - {name: tune, weight: 2, gpus: 2, cpu: 16, memory: 128Gi, duration: {law: lognormal, median: 45m, sigma: 1.2, max: 12h}}
queue: none
warmup: 6h
load: 1
seeds: 1..24
