# The states recorded in GPUStack's documentation. `packsim inspect gpustack-views` prints:
#
#                               EX    SH    SL        PT
#   idle T4 nodes of 4 and 1    4/5   4/50  100/500   0/0     (earlier operators: SH 40/50)
#   an A10G with a 20% slice    0/0   0/0   80/80     0/0
#   8 MIG H100, one 3g.40gb     0/0   0/0   0/0       1/52    (1/56 when idle)
version: 1
title: GPUStack's once/remaining views (use with inspect)
system: gpustack

cluster:
  - {node: t4-large, model: T4, gpus: 4, cpu: 48}
  - {node: t4-small, model: T4, gpus: 1, cpu: 4}
  - {node: a10g, model: A10G, gpus: 1, cpu: 4}
  - {node: h100, model: H100-80GB, gpus: 8, sharing: mig, cpu: 96}

running:
  - {job: slice, node: a10g, gpu_fraction: 20%}
  - {job: partition, node: h100, profile: 3g.40gb}
