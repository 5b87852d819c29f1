version: 1
title: Gangs of whole nodes among small jobs, some tied to a model
cluster:
  - {node: h100, count: 16, model: H100-80GB, gpus: 8, cpu: 112, memory: 1024Gi}
  - {node: a100, count: 12, model: A100-80GB, gpus: 8, cpu: 96, memory: 768Gi}
  - {node: l40s, count: 8, model: L40S, gpus: 4, cpu: 48, memory: 256Gi}
workload:
  jobs: 3000
  arrivals: 100/h
  shapes:
    - {name: notebook, weight: 24, gpu_fraction: 0.25, cpu: 2, memory: 12Gi, duration: {law: lognormal, median: 40m, sigma: 1.3, max: 12h}}
    - {name: serve, weight: 14, gpu_fraction: 0.5, cpu: 5, memory: 24Gi, duration: {law: lognormal, median: 1h, sigma: 1.3, max: 12h}}
    - {name: debug, weight: 20, gpus: 1, cpu: 10, memory: 56Gi, duration: {law: lognormal, median: 15m, sigma: 1.3, max: 6h}}
    - {name: tune, weight: 12, gpus: 2, cpu: 20, memory: 112Gi, models: [H100, A100], duration: {law: lognormal, median: 1h, sigma: 1.3, max: 12h}}
    - {name: eval, weight: 6, gpus: 4, cpu: 40, memory: 224Gi, duration: {law: lognormal, median: 30m, sigma: 1.3, max: 8h}}
    - {name: node, weight: 4, gpus: 8, cpu: 80, memory: 640Gi, duration: {law: lognormal, median: 1h, sigma: 1, max: 12h}}
    - {name: train, weight: 1.5, gpus: 8, replicas: 2, cpu: 96, memory: 768Gi, models: H100, duration: {law: lognormal, median: 90m, sigma: 1, max: 12h}}
queue: none
warmup: 6h
load: 0.95
seeds: 1..24
