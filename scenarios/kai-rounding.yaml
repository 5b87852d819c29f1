# KAI rounds a card's memory down to a multiple of 100 MiB, so a T4 of 15360 counts as 15300.
# Two halves share a card, but two requests of 7680 MiB, which is also half, do not.
# With --system none all four fit.
version: 1
title: KAI's memory rounding on a T4
system: kai
mode: fill

cluster:
  - {node: t4, model: T4, gpus: 2}

workload:
  - {job: half-1, gpu_fraction: 0.5}
  - {job: half-2, gpu_fraction: 0.5}
  - {job: memory-1, gpu_memory: 7680MiB}
  - {job: memory-2, gpu_memory: 7680MiB}
