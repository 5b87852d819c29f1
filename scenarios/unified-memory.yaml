# packsim run unified-memory
#
# Each machine has one pool, less a reserve for its system. A job takes its GPU memory and its host
# memory from that pool, and so does a job with no GPU at all.
version: 1
title: Models and their host processes in the one memory pool of desktop machines

cluster:
  - {node: spark, count: 6, model: GB10, cpu: 20}
  - {node: studio, count: 2, model: M2-Ultra-192GB, cpu: 24, reserve: 16Gi}

workload:
  span: 5d
  arrivals: {pattern: daily, rate: 8/h}
  duration: {law: lognormal, median: 90m, sigma: 0.7, max: 10h}
  shapes:
    - {name: llm-8b, weight: 6, gpu_memory: 10Gi..20Gi, cpu: 2, memory: 6Gi}
    - {name: llm-70b, weight: 3, gpu_memory: 45Gi..80Gi, cpu: 4, memory: 16Gi}
    # Only the larger machines hold this one.
    - {name: llm-235b, weight: 0.4, gpu_memory: 135Gi, cpu: 8, memory: 16Gi}
    - {name: indexer, weight: 2, cpu: 4, memory: 16Gi..40Gi}

compare:
  policy: [best-fit, spread, fgd]
  seeds: 1..10
