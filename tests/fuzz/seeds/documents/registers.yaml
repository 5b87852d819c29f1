- kind: Node
  metadata:
    name: a
    annotations:
      hami.io/node-nvidia-register: '[{"id":"G","count":10,"devmem":46068,"devcore":100,"type":"NVIDIA L40S","mode":"hami-core","health":true}]'
  status: {allocatable: {nvidia.com/gpu: "10"}}
- kind: Node
  metadata: {name: b, annotations: {volcano.sh/node-vgpu-register: "G,10,15360,100,NVIDIA-Tesla T4,0,true:"}}
  status: {allocatable: {volcano.sh/vgpu-number: "10", volcano.sh/vgpu-memory: "15360", volcano.sh/vgpu-cores: "100"}}
