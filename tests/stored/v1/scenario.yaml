# This folder was written by release 1.0.0, and every later release must open it. Never rewrite it.
version: 1
title: A stored scenario
cluster: nodes.csv
workload: work.csv
check:
  baseline: baseline.json
  limits:
    - wait_s.p95<=+5%
    - utilization.allocated>=-1%
    - jobs.rejected<=1
