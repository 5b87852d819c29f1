# Kamiwaza's documented case: each card is a budget of its own, so on a node with an 8 GB and a
# 24 GB card, a 10 GB model goes to the larger.
version: 1
title: Kamiwaza finds the card that is large enough
system: kamiwaza
mode: fill

cluster:
  - {node: box, gpus: 1, gpu_memory: 8GB, vendor: nvidia}
  - {node: box, gpus: 1, gpu_memory: 24GB, vendor: nvidia}

workload:
  - {job: model, gpu_memory: 10GB}
