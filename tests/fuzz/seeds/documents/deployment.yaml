kind: Deployment
metadata: {name: d, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: d}}
    spec:
      priorityClassName: high
      nodeSelector: {zone: a}
      tolerations: [{key: gpu, operator: Exists, effect: NoSchedule}]
      affinity:
        nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: k, operator: In, values: [a, b]}]}]}}
        podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: d}}}]}
      containers:
      - resources: {limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 6k, nvidia.com/gpucores: 30}}
      - resources: {limits: {nvidia.com/mig-1g.10gb: 2}}
---
{kind: PriorityClass, metadata: {name: high}, value: 200}
