# Kamiwaza has no queue: a model that does not fit fails at once, for one of six reasons.
# This fleet meets all six. With --out, placements.csv has Kamiwaza's own fields.
version: 1
title: Kamiwaza places models by memory, and fails fast
system: kamiwaza
mode: fill

cluster:
  - {node: discrete, model: L40S, gpus: 2, accel_version: "12.4"}
  - {node: spark, model: GB10, accel_version: "12.8"} # 128 GiB, less 8 for the system
  - {node: isolated, model: A100-80GB, sharing: "mig:3g.40gb+2x2g.20gb", accel_version: "12.4"}
  - {node: managed, model: T4, sharing: unconfigured, accel_version: "12.4"}

workload:
  # A model may give its size in place of its memory; docs/methods/systems.md has the formula.
  - {job: chat-70b, parameters: 70B, precision: fp8, context: 16k, gpus: 2} # a shard on each L40S
  - {job: reasoner-120b, parameters: 120B, precision: fp4, context: 32k, sequences: 4}
  - {job: coder-14b, parameters: 14B, precision: fp8, models: A100} # takes a whole partition
  - {job: embedder, gpu_memory: 2GiB, models: T4} # takes the whole card: SharingNotConfigured

  # Each of these fails.
  - {job: second-embedder, gpu_memory: 2GiB, models: T4} # sharing_not_configured
  - {job: second-reasoner, gpu_memory: 70GiB, models: GB10} # insufficient_system_memory
  - {job: too-large, gpu_memory: 60GiB, models: A100} # insufficient_capacity, on an 80 GB card
  - {job: four-shards, gpu_memory: 4GiB, gpus: 4} # insufficient_gpu_count
  - {job: rocm-engine, gpu_memory: 4GiB, vendor: amd} # vendor_mismatch
  - {job: new-cuda, gpu_memory: 4GiB, min_accel_version: "13.0"} # accel_version_unmet
