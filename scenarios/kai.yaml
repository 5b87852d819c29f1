# Under KAI a queue may borrow what others leave idle, and gives it back when they ask.
# Try --system-option placement=spread, or --checkpoint 30m to see less work lost.
version: 1
title: KAI lends idle GPUs to one queue, and reclaims them for another
system: kai

cluster:
  - {node: h100, count: 2, model: H100-80GB, gpus: 4, cpu: 96, memory: 1024GiB}

queues:
  - {queue: research, quota: 4, limit: 8, weight: 1}
  - {queue: product, quota: 4, limit: 6, weight: 2}

workload:
  # Fractions are packed onto one GPU, which leaves seven whole.
  - {job: notebook-1, queue: research, arrival: 0, duration: 8h, gpu_memory: 20GiB, priority: 100}
  - {job: notebook-2, queue: research, arrival: 0, duration: 8h, gpu_fraction: 0.5, priority: 100}
  # Training is preemptible, so it may go past the quota. A gang starts whole or not at all.
  - {job: pretrain, queue: research, arrival: 10m, duration: 6h, gpus: 1, replicas: 3}
  - {job: sweep-1, queue: research, arrival: 20m, duration: 4h, gpus: 2}
  - {job: sweep-2, queue: research, arrival: 30m, duration: 4h, gpus: 2}
  # Within its quota, so it starts at once; a research job loses its work and requeues.
  - {job: serve, queue: product, arrival: 2h, duration: 3h, gpus: 2, priority: 125}
  # From priority 100 a job is not preemptible, and must wait to be within the quota.
  - {job: serve-more, queue: product, arrival: 3h, duration: 2h, gpus: 1, replicas: 3, priority: 125}
  - {job: report, queue: product, arrival: 8h, duration: 1h, gpu_fraction: 0.25}
