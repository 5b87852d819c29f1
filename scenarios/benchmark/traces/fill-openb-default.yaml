# Give it --workload traces/openb-2023/openb_pod_list_default.csv
# and --cluster traces/openb-2023/openb_node_list_gpu_node.csv
version: 1
title: openb's pods on its nodes, as they were recorded
mode: fill
load: 1
seeds: 1..6
