%% running
kind: KubeSchedulerConfiguration
profiles:
- plugins: {score: {disabled: [{name: ImageLocality}], enabled: [{name: NodeResourcesFit, weight: 3}]}}
  pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy:
        type: RequestedToCapacityRatio
        resources: [{name: nvidia.com/gpu, weight: 5}, {name: memory}]
        requestedToCapacityRatio: {shape: [{utilization: 0, score: 0}, {utilization: 100, score: 10}]}
  - {name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: ScheduleAnyway}]}}
- {schedulerName: other, pluginConfig: [{name: InterPodAffinity, args: {hardPodAffinityWeight: 5}}]}
%%
kind: Pod
metadata: {name: a, namespace: s, labels: {app: x, v: "1"}, ownerReferences: [{kind: ReplicaSet, name: r}]}
spec:
  nodeName: m
  priority: 1
  hostNetwork: true
  containers: [{image: big, ports: [{containerPort: 80}], resources: {limits: {memory: 1G, nvidia.com/gpu: 2, other: 1}}}]
status: {phase: Running, startTime: "2026-01-01T00:00:00Z"}
---
kind: Pod
metadata: {name: b, labels: {app: y, v: "1"}}
spec:
  priorityClassName: high
  containers: [{image: "big:latest", ports: [{hostPort: 80, hostIP: 10.0.0.1}], resources: {limits: {nvidia.com/gpu: 1}}}]
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, preference: {matchExpressions: [{key: z, operator: Exists}]}}]
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: z, labelSelector: {}, namespaceSelector: {}}]
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: z, namespaces: [s], matchLabelKeys: [v], labelSelector: {matchExpressions: [{key: app, operator: NotIn, values: [y, w]}]}}
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 9, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: x}}}}
  topologySpreadConstraints: [{maxSkew: 1, minDomains: 2, topologyKey: z, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: y}}}]
status: {phase: Pending}
---
{kind: PriorityClass, metadata: {name: high}, value: 9}
%%
kind: Node
metadata: {name: m, labels: {z: "1"}}
status: {allocatable: {cpu: 4, memory: 2G, pods: 3, nvidia.com/gpu: 2}, images: [{names: ["big:latest"], sizeBytes: 900000000}]}
---
{kind: Node, metadata: {name: n, labels: {z: "1"}}, spec: {taints: [{key: t, effect: PreferNoSchedule}]}, status: {allocatable: {nvidia.com/gpu: 1}}}
---
{kind: Namespace, metadata: {name: s, labels: {team: t}}}
