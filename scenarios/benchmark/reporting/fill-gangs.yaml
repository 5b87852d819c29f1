version: 1
title: Gangs, and jobs tied to a model, a vendor or a zone
cluster:
  - {node: h100-a, count: 40, model: H100-80GB, gpus: 8, cpu: 112, memory: 1024Gi, labels: {zone: a}}
  - {node: h100-b, count: 20, model: H100-80GB, gpus: 8, cpu: 112, memory: 1024Gi, labels: {zone: b}}
  - {node: a100, count: 50, model: A100-80GB, gpus: 4, cpu: 48, memory: 512Gi, labels: {zone: b}}
  - {node: mi300x, count: 20, model: MI300X, gpus: 8, cpu: 128, memory: 1536Gi, labels: {zone: a}}
  - {node: l40s, count: 60, model: L40S, gpus: 2, cpu: 32, memory: 256Gi, labels: {zone: b}}
workload:
  jobs: 1000
  shapes:
    - {name: notebook, weight: 24, gpu_fraction: 0.3, cpu: 3, memory: 16Gi}
    - {name: serve, weight: 16, gpu_fraction: 0.6, cpu: 6, memory: 32Gi, vendor: nvidia}
    - {name: tune, weight: 20, gpus: 1, cpu: 10, memory: 64Gi}
    - {name: private, weight: 8, gpus: 1, cpu: 10, memory: 64Gi, selector: zone=b}
    - {name: eval, weight: 7, gpus: 2, cpu: 20, memory: 128Gi, models: [H100, A100]}
    - {name: shards, weight: 2, gpus: 1, replicas: 4, cpu: 8, memory: 64Gi}
    - {name: rocm, weight: 1.2, gpus: 4, cpu: 48, memory: 512Gi, vendor: amd}
    - {name: sweep, weight: 1.2, gpus: 4, replicas: 2, cpu: 40, memory: 384Gi}
    - {name: train, weight: 1, gpus: 8, replicas: 2, cpu: 96, memory: 768Gi, models: H100}
mode: fill
load: 1
seeds: 1..24
