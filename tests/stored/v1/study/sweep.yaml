# Inline rows, every law of the generator, and a section for each study.
version: 1
title: A stored sweep
cluster:
  - {node: a, count: 2, model: A100-40GB, gpus: 2, cpu: 32, labels: {zone: a}, cost_per_hour: 4}
override:
  - where: {node: "a-1"}
    set: {sharing: mig}
workload:
  jobs: 60
  span: 2d
  arrivals: {pattern: bursty, rate: 4/h, burst_size: 3, burst_gap: 10s, swing: 0.5, peak_hour: 14}
  duration: {law: lognormal, median: 1h, sigma: 0.5, min: 5m, max: 4h}
  shapes:
    - {name: notebook, weight: 4, gpu_memory: 2Gi..9Gi, cpu: 1..4}
    - {name: serve, weight: 2, gpus: 1, queue: inference, duration: {law: weibull, scale: 1h, shape: 1.2}}
    - {name: tune, gpus: 1, models: [A100, H100], duration: {law: pareto, scale: 30m, shape: 3}}
    - {name: test, gpus: 0.5, duration: {law: exponential, mean: 20m}}
    - {name: train, gpus: 2, duration: 1h..2h}
    - {name: copy, cpu: 8, duration: {law: fixed, mean: 10m}}
assume:
  - where: {queue: inference}
    set: {gpu_memory: 18Gi}
warmup: 1h
compare:
  policy: [first-fit, best-fit]
  queue: [fifo, greedy]
  seeds: 1..2
plan:
  add:
    - {node: new, model: A100-40GB, gpus: 2, cpu: 32, cost_per_hour: 4, max_count: 40}
    - {node: big, model: A100-40GB, gpus: 8, cpu: 128, cost_per_hour: 15}
  targets: [wait_s.p95<=10m]
  growth: 2
  spare: 1
  seeds: 1..2
