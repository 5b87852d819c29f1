# Between them, these tables have the columns that release 1.1.0 added. Their figures are made up.
version: 1
cluster: nodes.csv
workload: jobs.csv
queues: queues.csv
events: events.csv
speeds: speeds.csv
measured_on: A100-80GB
topology: rack
queue: fair
checkpoint: 10m
preempt_cost: 30s
currency: $
electricity: 0.15
pue: 1.3
rent_after: 5m
by: account
plan:
  add: offers.csv
  targets: [wait_s.max<=10m]
