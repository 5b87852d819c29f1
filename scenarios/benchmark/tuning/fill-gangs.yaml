version: 1
title: Gangs, and jobs tied to a model or kept off tainted nodes
cluster:
  - {node: a100, count: 50, model: A100-80GB, gpus: 8, cpu: 96, memory: 1024Gi}
  - {node: v100, count: 50, model: V100-32GB, gpus: 4, cpu: 40, memory: 256Gi}
  - {node: a10, count: 60, model: A10, gpus: 2, cpu: 32, memory: 128Gi}
  - {node: h200, count: 12, model: H200-141GB, gpus: 8, cpu: 128, memory: 1536Gi, taints: reserved}
workload:
  jobs: 900
  shapes:
    - {name: notebook, weight: 20, gpu_fraction: 0.4, cpu: 3, memory: 12Gi}
    - {name: serve, weight: 12, gpu_fraction: 0.55, cpu: 5, memory: 24Gi, models: [A10, V100]}
    - {name: tune, weight: 22, gpus: 1, cpu: 9, memory: 48Gi}
    - {name: reserved, weight: 4, gpus: 2, cpu: 20, memory: 128Gi, tolerations: reserved}
    - {name: eval, weight: 5, gpus: 2, cpu: 16, memory: 96Gi, models: [A100, V100]}
    - {name: shards, weight: 1.5, gpus: 2, replicas: 3, cpu: 16, memory: 96Gi}
    - {name: train, weight: 0.8, gpus: 8, replicas: 2, cpu: 80, memory: 768Gi, tolerations: reserved}
    - {name: large, weight: 0.2, gpus: 8, replicas: 4, cpu: 80, memory: 768Gi, models: A100}
mode: fill
load: 1
seeds: 101..116
