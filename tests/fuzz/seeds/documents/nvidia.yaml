apiVersion: v1
items:
- kind: Node
  metadata:
    name: a
    labels: &shared
      nvidia.com/gpu.product: Tesla-T4-SHARED
      nvidia.com/gpu.count: "2"
      nvidia.com/gpu.replicas: "4"
      nvidia.com/gpu.memory: "15360"
      nvidia.com/cuda.runtime.major: "12"
  spec: {unschedulable: true, taints: [{key: gpu, value: x, effect: NoSchedule}]}
  status:
    allocatable: {cpu: 1900m, memory: 16367668Ki, nvidia.com/gpu: "8", rdma/ib: 1k}
    conditions: [{type: Ready, status: "True"}]
- kind: Node
  metadata: {name: b, labels: {<<: *shared, nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB-MIG-1g.5gb}}
  status: {allocatable: {nvidia.com/gpu.shared: "8"}}
kind: List
