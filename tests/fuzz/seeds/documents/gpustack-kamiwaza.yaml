- kind: Node
  metadata: {name: a, labels: {acceleratable.feature.gpustack.ai/nvidia-a10g: "true", acceleratable.feature.gpustack.ai/nvidia-a10g.count: "4", acceleratable.feature.gpustack.ai/nvidia-a10g.memory: 24Gi}}
  status: {allocatable: {nvidia.com/gpu.sliced: "384", nvidia.com/gpu.partitioned: "7"}}
- kind: Node
  metadata: {name: b, labels: {kamiwaza.ai/gpu-memory-mb: "131072", kamiwaza.ai/gpu-memory-class: unified}}
  status: {capacity: {memory: 120Gi}, allocatable: {kamiwaza.ai/vram-gb-gpu-0: "120"}}
