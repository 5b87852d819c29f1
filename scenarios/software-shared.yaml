# packsim compare software-shared
#
# Whole cards waste most of their memory on these jobs. Time-slicing admits the most, but books no
# memory, so see the overcommit risk in `packsim run software-shared --sharing time-slicing:4`.
# Add --slowdown to let tenants compete for compute as well.
version: 1
title: Small inference jobs on L40S cards, shared by software

cluster:
  - {node: l40s, count: 6, model: L40S, gpus: 4, sharing: fractional, cpu: 64, memory: 512Gi}

workload:
  span: 3d
  arrivals: {pattern: bursty, rate: 70/h, burst_size: 5, burst_gap: 5s}
  duration: {law: lognormal, median: 45m, sigma: 0.8, max: 8h}
  shapes:
    - {name: embed, weight: 5, gpu_memory: 2Gi..8Gi, gpu_compute: 0.1..0.3, cpu: 1, memory: 4Gi}
    - {name: chat, weight: 3, gpu_memory: 14Gi..22Gi, gpu_compute: 0.3..0.6, cpu: 4, memory: 16Gi}
    - {name: large, weight: 1, gpu_memory: 30Gi..42Gi, gpu_compute: 0.8, cpu: 8, memory: 48Gi}

compare:
  sharing: [exclusive, "time-slicing:2", "time-slicing:4", fractional]
  seeds: 1..10
