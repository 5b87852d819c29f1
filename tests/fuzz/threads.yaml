# Small enough for ThreadSanitizer, and busy enough that jobs wait.
seeds: 1..3
cluster:
  - {node: a, count: 2, model: A100-80GB, gpus: 4, cpu: 64, cost_per_hour: 8}
workload:
  jobs: 120
  arrivals: 12/h
  shapes:
    - {name: small, weight: 4, gpu_memory: 4Gi..30Gi, cpu: 2, duration: 30m..3h}
    - {name: large, gpus: 1..4, cpu: 8, duration: 1h..2h}
assume:
  - {where: {job: "large*"}, set: {priority: 100}}
plan:
  add:
    - {node: big, model: A100-80GB, gpus: 4, cpu: 64, cost_per_hour: 8}
    - {node: cheap, model: L40S, gpus: 2, cpu: 32, cost_per_hour: 2}
  targets: [wait_s.p95<=10m]
  spare: 1
