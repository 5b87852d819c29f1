# Give it --workload traces/openb-2023/openb_pod_list_gpuspec33.csv
# and --cluster traces/openb-2023/openb_node_list_gpu_node.csv
version: 1
title: openb's pods on its nodes, a third of them tied to models
mode: fill
load: 1
seeds: 1..6
