version: 1
title: Models and their host memory in pools of three sizes
cluster:
  - {node: spark, count: 150, model: GB10, cpu: 20}
  - {node: studio, count: 50, model: M2-Ultra-192GB, cpu: 24, reserve: 16Gi}
  - {node: mini, count: 60, model: M3-Pro, gpu_memory: 36Gi, cpu: 12}
workload:
  jobs: 1000
  shapes:
    - {name: draft, weight: 12, gpu_memory: 5Gi, cpu: 1, memory: 2Gi}
    - {name: llm-8b, weight: 18, gpu_memory: 17Gi, cpu: 2, memory: 4Gi}
    - {name: vlm, weight: 8, gpu_memory: 22Gi, cpu: 6, memory: 5Gi}
    - {name: llm-14b, weight: 12, gpu_memory: 30Gi, cpu: 2, memory: 4Gi}
    - {name: llm-32b, weight: 12, gpu_memory: 41Gi, cpu: 4, memory: 6Gi}
    - {name: llm-70b, weight: 10, gpu_memory: 62Gi, cpu: 4, memory: 8Gi}
    - {name: llm-120b, weight: 6, gpu_memory: 78Gi, cpu: 6, memory: 8Gi}
    - {name: llm-235b, weight: 2.5, gpu_memory: 135Gi, cpu: 8, memory: 12Gi}
mode: fill
load: 1
seeds: 1..24
