version: 1
title: Models and their host memory in small pools and very large ones
cluster:
  - {node: thor, count: 120, model: Jetson-AGX-Thor, cpu: 14}
  - {node: max, count: 60, model: M2-Max, gpu_memory: 96Gi, cpu: 12}
  - {node: ultra, count: 12, model: M3-Ultra-512GB, cpu: 32, reserve: 32Gi}
workload:
  jobs: 900
  shapes:
    - {name: speech, weight: 12, gpu_memory: 4Gi, cpu: 2, memory: 1Gi}
    - {name: llm-8b, weight: 16, gpu_memory: 14Gi, cpu: 2, memory: 3Gi}
    - {name: llm-14b, weight: 14, gpu_memory: 27Gi, cpu: 2, memory: 3Gi}
    - {name: llm-32b, weight: 12, gpu_memory: 46Gi, cpu: 3, memory: 4Gi}
    - {name: llm-70b, weight: 8, gpu_memory: 70Gi, cpu: 4, memory: 6Gi}
    - {name: llm-120b, weight: 4, gpu_memory: 98Gi, cpu: 4, memory: 8Gi}
    - {name: llm-405b, weight: 0.7, gpu_memory: 230Gi, cpu: 8, memory: 16Gi}
mode: fill
load: 1
seeds: 101..116
