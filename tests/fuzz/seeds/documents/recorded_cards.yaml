%% running
kind: Pod
metadata:
  name: hami
  annotations: {hami.io/vgpu-devices-allocated: "GPU-a,NVIDIA,3000,30:GPU-b[1g.10gb-0],NVIDIA,3000,30:;"}
spec: {nodeName: n, containers: [{resources: {limits: {nvidia.com/gpu: 2, nvidia.com/gpumem: 3000}}}]}
status: {phase: Running}
---
kind: Pod
metadata: {name: kai, labels: {runai-gpu-group: a}, annotations: {gpu-fraction: "0.5", volcano.sh/gpu-index: "1,0"}}
spec: {nodeName: n, containers: [{name: c}]}
status: {phase: Running}
