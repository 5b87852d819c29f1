kind: Node
metadata: {name: a, labels: {amd.com/gpu.device-id: 74a1, beta.amd.com/gpu.vram.24G: "16", amd.com/gpu.compute-memory-partition: cpx_nps4}}
status: {allocatable: {amd.com/gpu: "16"}}
---
kind: Node
metadata: {name: b, labels: {feature.node.kubernetes.io/aim-accelerator.MI300X: "8"}}
status: {allocatable: {amd.com/dpx_nps1: "4", amd.com/spx_nps1: "2"}}
