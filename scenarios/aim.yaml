# AIM Engine picks a template by its own order of preference, and never looks at what is free.
# With --out, jobs.csv names each job's template, or AIM Engine's reason for refusing it.
version: 1
title: AIM Engine queues for its favourite GPU while others are idle
system: aim
system-option:
  templates: data/aim-templates.csv # or the output of kubectl get aimclusterprofiles -o yaml

cluster:
  - {node: mi325x, model: MI325X, gpus: 4, cpu: 128, memory: 1536GiB}
  - {node: mi300x, model: MI300X, gpus: 8, cpu: 128, memory: 1536GiB}

workload:
  # Two fill the MI325X node. The third waits for them, though MI300X has a template and room.
  - {job: chat-1, arrival: 0, duration: 2h, aim_model: chat}
  - {job: chat-2, arrival: 10m, duration: 2h, aim_model: chat}
  - {job: chat-3, arrival: 20m, duration: 2h, aim_model: chat}
  # An override narrows the choice.
  - {job: chat-batch, arrival: 30m, duration: 3h, aim_model: chat, metric: throughput}
  # Templates that differ only in their GPU count tie: TemplateSelectionAmbiguous.
  - {job: coder, arrival: 40m, duration: 1h, aim_model: coder}
  - {job: coder-tp2, arrival: 50m, duration: 1h, aim_model: coder, gpus: 2}
  # Any model with enough memory will do; none has 300 GiB, which is VRAMNotAvailable.
  - {job: custom, arrival: 1h, duration: 1h, min_vram: 128GiB}
  - {job: too-large, arrival: 3h, duration: 1h, min_vram: 300GiB}
