# packsim compare hardware-isolated
#
# A request takes the smallest instance that holds it, and the rest of that instance is rounding.
# An instance may begin only at certain slices, so free slices can be of no use: that is the
# fragmentation called geometry. A fixed layout also leaves instances of the wrong size idle.
version: 1
title: MIG instances on A100 cards, made on demand or in a fixed layout

cluster:
  - {node: a100, count: 4, model: A100-80GB, gpus: 4, sharing: mig, cpu: 96, memory: 768Gi}

workload:
  span: 3d
  arrivals: 42/h
  duration: {law: exponential, mean: 1h}
  shapes:
    - {name: small, weight: 5, gpu_memory: 4Gi..9Gi, cpu: 2, memory: 8Gi}
    - {name: medium, weight: 3, gpu_memory: 12Gi..19Gi, cpu: 4, memory: 16Gi}
    - {name: large, weight: 3, gpu_memory: 24Gi..39Gi, cpu: 8, memory: 32Gi}

compare:
  sharing: [mig, "mig:3g.40gb+2g.20gb+2x1g.10gb", "mig:2x3g.40gb"]
  seeds: 1..10
