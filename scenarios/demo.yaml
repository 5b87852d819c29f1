# packsim run demo --out results
# packsim list scenarios demo >mine.yaml     copies this file, to make it your own
version: 1
title: A week on a mixed fleet, where small jobs keep large ones waiting

# Rows have the columns of a cluster file. A path such as nodes.csv would do as well.
cluster:
  # Shared by software: tenants book memory from one budget, or take a time-slicing slot.
  - {node: h100, count: 8, model: H100-80GB, gpus: 8, sharing: fractional, cpu: 112, memory: 1Ti, cost_per_hour: 24}
  - {node: l4, count: 2, model: L4, gpus: 4, sharing: "time-slicing:4", cpu: 48, memory: 192Gi, cost_per_hour: 3}
  # Isolated by hardware: MIG instances made on demand, and fixed AMD partitions.
  - {node: a100, count: 3, model: A100-80GB, gpus: 4, sharing: mig, cpu: 64, memory: 512Gi, cost_per_hour: 7}
  - {node: mi300x, model: MI300X, gpus: 4, sharing: "partition:DPX", cpu: 96, memory: 1Ti, cost_per_hour: 10}
  # Unified memory: the GPU and the host draw on one pool.
  - {node: spark, count: 4, model: GB10, cpu: 20, cost_per_hour: 0.4}

# The jobs are drawn from --seed. A shape has the columns of a workload file; LOW..HIGH is a range.
workload:
  span: 7d
  arrivals: {pattern: daily, rate: 24/h, swing: 0.6, peak_hour: 14}
  shapes:
    - name: notebook
      weight: 40
      queue: research
      gpu_memory: 3Gi..18Gi
      cpu: 1..4
      memory: 4Gi..16Gi
      duration: {law: lognormal, median: 2h, sigma: 0.7, max: 12h}
    - name: serve
      weight: 28
      queue: inference
      gpu_memory: 20Gi..64Gi
      cpu: 4..8
      memory: 16Gi..32Gi
      duration: {law: weibull, mean: 4h, shape: 1.2, max: 16h}
    - name: tune
      weight: 22
      queue: research
      gpus: 1..2
      models: [H100, A100]
      cpu: 8..24
      memory: 64Gi..128Gi
      duration: {law: lognormal, median: 90m, sigma: 0.8, max: 12h}
    # These need a whole node to themselves, so one small tenant is enough to block it.
    - name: train
      weight: 3
      queue: training
      gpus: 8
      models: H100
      cpu: 96
      memory: 768Gi
      duration: {law: pareto, median: 3h, shape: 2.5, max: 16h}
    - name: preprocess
      weight: 7
      queue: research
      cpu: 16..48
      memory: 32Gi..96Gi
      duration: 30m..3h

# Keys under a command's name are for that command alone. Try `packsim compare demo`.
compare:
  policy: [best-fit, first-fit, spread, fgd]
  seeds: 1..10
