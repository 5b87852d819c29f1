kind: LeaderWorkerSet
metadata: {name: l}
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 2
    leaderTemplate: &t {spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}
    workerTemplate: *t
---
kind: AppWrapper
metadata: {name: a}
spec:
  components:
  - template:
      kind: JobSet
      metadata: {name: j}
      spec:
        replicatedJobs:
        - name: w
          replicas: 2
          template: {spec: {parallelism: 2, template: &t {spec: {containers: [{resources: {limits: {cpu: 1}}}]}}}}
  - podSets: [{replicas: 2, path: "template.spec.all[0]"}]
    template: {spec: {all: [*t]}}
---
kind: RayJob
metadata: {name: r}
spec:
  rayClusterSpec:
    headGroupSpec: {template: &t {spec: {containers: [{resources: {limits: {cpu: 2}}}]}}}
    workerGroupSpecs: [{groupName: g, replicas: 1, maxReplicas: 3, numOfHosts: 2, template: *t}]
status: {rayClusterName: r-1}
---
kind: InferenceService
metadata: {name: i}
spec:
  predictor:
    minReplicas: 2
    model: {resources: {limits: {nvidia.com/gpu: 2}}}
    workerSpec: {tensorParallelSize: 2, pipelineParallelSize: 2}
---
kind: LLMInferenceService
metadata: {name: m}
spec: {parallelism: {pipeline: 2}, worker: {containers: [{resources: {limits: {amd.com/gpu: 8}}}]}, prefill: {replicas: 0}}
---
kind: Workload
metadata: {name: w, ownerReferences: [{kind: RayJob, name: r}]}
spec:
  queueName: q
  priority: 5
  podSets: [{name: main, count: 2, template: {spec: {containers: [{resources: {limits: {cpu: 1}}}]}}}]
