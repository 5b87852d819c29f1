# Kamiwaza's documented case: a 16 GB T4 takes two 6 GB models, and refuses a third with
# insufficient_capacity.
version: 1
title: Kamiwaza puts two 6 GB models on a T4
system: kamiwaza
mode: fill

cluster:
  - {node: box, model: T4}

workload:
  - {job: first, gpu_memory: 6GB}
  - {job: second, gpu_memory: 6GB}
  - {job: third, gpu_memory: 6GB}
