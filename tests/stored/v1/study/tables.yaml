# Between them, these tables have every column of release 1.0.0.
version: 1
title: Every column
description: One job or node of each kind
cluster: nodes.csv
workload: jobs.csv
queues: queues.csv
events: events.csv
catalogue: [devices.csv, mig.csv]
queue: fair
