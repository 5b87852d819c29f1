# HAMi gives a GPU ten slots and two budgets, memory and compute. It fills one node before the
# next, and spreads over that node's GPUs. Try --system-option gpu-policy=binpack.
version: 1
title: HAMi packs nodes and spreads over GPUs
system: hami

cluster:
  - {node: a10, count: 2, model: A10, gpus: 2, cpu: 64, memory: 256GiB}

workload:
  # Both GPUs of the first node take three each, which leaves the second node whole.
  - {job: notebooks, arrival: 0, duration: 6h, gpu_memory: 2GiB, gpu_compute: 10%, replicas: 6}
  - {job: training, arrival: 30m, duration: 2h, gpus: 2}
  # All of the compute needs an idle GPU, however little memory goes with it.
  - {job: benchmark, arrival: 1h, duration: 30m, gpu_memory: 1GiB, gpu_compute: 100%}
  # Fourteen slots are left on the first node, so a gang of sixteen waits with memory to spare.
  - {job: probes, arrival: 90m, duration: 1h, gpu_memory: 256MiB, replicas: 16}
  # A job may choose its own policies.
  - {job: serving, arrival: 4h, duration: 2h, gpu_fraction: 30%, node_policy: spread}
