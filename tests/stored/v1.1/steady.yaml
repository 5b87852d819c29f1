version: 1
cluster: [{node: n, count: 4, model: A100-80GB, gpus: 4}]
workload:
  - {arrival: 0, duration: 10m, gpus: 0.5}
  - {arrival: 1, duration: 2h, gpus: 1}
  - {arrival: 2, duration: 9h, gpus: 4}
steady: 1d
load: 0.85
cap_duration: 3h
estimates: noisy:0.5
vary: ties
compare:
  policy: [best-fit, lifetime]
  queue: [greedy, las]
  seeds: 1..3
check:
  baseline: baseline.json
  seeds: 1..3
  limits: [turnaround_s.p95<=+5%]
