# GPUStack's four ways to use a device, which never mix on one. `packsim inspect gpustack` lists
# the instance types.
version: 1
title: GPUStack's exclusive, shared, sliced and partitioned use
system: gpustack
system-option:
  instance-types: data/gpustack-types.csv # further views of the same devices

cluster:
  - {node: a10g, model: A10G, gpus: 4, cpu: 48, memory: 192GiB}
  - {node: h100, model: H100-80GB, gpus: 1, sharing: mig, cpu: 24, memory: 256GiB}

workload:
  # The unit sizes the host: of 12 cores and 128 GiB, overcommit books 1.2 and 16.
  - {job: training, arrival: 0, duration: 4h, instance_type: a10g-roomy, gpus: 2}
  # Ten shares a device, with no cap on memory or compute.
  - {job: notebooks, arrival: 10m, duration: 3h, models: A10G, gpus: 1, gpu_mode: shared, replicas: 3}
  # Slices go to the fullest device. The last must wait: the shared device cannot take it.
  - {job: serving-a, arrival: 20m, duration: 2h, models: A10G, gpu_fraction: 60%}
  - {job: serving-b, arrival: 30m, duration: 2h, models: A10G, gpu_fraction: 30%}
  - {job: serving-c, arrival: 40m, duration: 2h, models: A10G, gpu_fraction: 30%}
  # Partitions are made for a pod and destroyed with it.
  - {job: tuning, arrival: 1h, duration: 1h, models: H100, profile: 3g.40gb}
  - {job: evaluation, arrival: 3h, duration: 1h, models: H100, profile: 7g.80gb}
  # An inactive type takes no new work.
  - {job: forgotten, arrival: 3h, duration: 1h, instance_type: a10g-retired}
