# A MIG instance may begin only at certain memory slices. A 3g at slice 0 blocks the 4g, and
# leaves room for three 1g, not four. Under --policy best-index it goes to slice 4, and the 4g fits.
version: 1
title: Where a MIG instance starts decides what fits beside it
mode: fill
policy: first-fit

cluster:
  - {node: a100, model: A100-80GB, sharing: mig}

workload:
  - {job: 3g, profile: 3g.40gb}
  - {job: 4g, profile: 4g.40gb}
  - {job: 1g-1, profile: 1g.10gb}
  - {job: 1g-2, profile: 1g.10gb}
  - {job: 1g-3, profile: 1g.10gb}
  - {job: 1g-4, profile: 1g.10gb}
