# Give it --workload traces/openb-2023/openb_pod_list_gpushare100.csv
# and --cluster traces/openb-2023/openb_node_list_gpu_node.csv
version: 1
title: openb's pods on its nodes, all of them sharing GPUs
mode: fill
load: 1
seeds: 1..6
