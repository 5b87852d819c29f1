/* A case's figures are what `packsim benchmark --json` gives with its own seeds as --seeds, which
 * proves each bound afresh. A bound is rounded away from the baseline. */
#include "study/benchmark/suite.h"

#define OPENB_PODS(mix) "openb-2023/openb_pod_list_" mix ".csv"
#define OPENB_NODES "openb-2023/openb_node_list_gpu_node.csv"

const struct suite_case suite_cases[] = {
    {SPLIT_REPORTING, "fill-shared", 0.933662109, 0.9898, NULL, NULL},
    {SPLIT_REPORTING, "fill-isolated", 0.71062824, 0.9278, NULL, NULL},
    {SPLIT_REPORTING, "fill-unified", 0.839992918, 0.8713, NULL, NULL},
    {SPLIT_REPORTING, "fill-gangs", 0.943446181, 0.9817, NULL, NULL},
    {SPLIT_REPORTING, "loss-shared", 0.784032176, 0.9625, NULL, NULL},
    {SPLIT_REPORTING, "loss-isolated", 0.82954652, 0.9586, NULL, NULL},
    {SPLIT_REPORTING, "loss-unified", 0.74030417, 0.8395, NULL, NULL},
    {SPLIT_REPORTING, "loss-gangs", 0.804722045, 0.9074, NULL, NULL},
    {SPLIT_REPORTING, "queue-shared", 1011.28226, 36.5, NULL, NULL},
    {SPLIT_REPORTING, "queue-isolated", 1195.30999, 15.3, NULL, NULL},
    {SPLIT_REPORTING, "queue-unified", 521.115304, 9.3, NULL, NULL},
    {SPLIT_REPORTING, "queue-gangs", 684.192612, 42, NULL, NULL},
    {SPLIT_TUNING, "fill-shared", 0.903615, 0.9881, NULL, NULL},
    {SPLIT_TUNING, "fill-isolated", 0.757222201, 0.8876, NULL, NULL},
    {SPLIT_TUNING, "fill-unified", 0.859679603, 0.8906, NULL, NULL},
    {SPLIT_TUNING, "fill-gangs", 0.900754442, 0.9864, NULL, NULL},
    {SPLIT_TUNING, "loss-shared", 0.784656851, 0.9268, NULL, NULL},
    {SPLIT_TUNING, "loss-isolated", 0.675352392, 0.8957, NULL, NULL},
    {SPLIT_TUNING, "loss-unified", 0.751142667, 0.842, NULL, NULL},
    {SPLIT_TUNING, "loss-gangs", 0.795682906, 0.9254, NULL, NULL},
    {SPLIT_TUNING, "queue-shared", 298.499247, 1.6, NULL, NULL},
    {SPLIT_TUNING, "queue-isolated", 884.14858, 18.1, NULL, NULL},
    {SPLIT_TUNING, "queue-unified", 732.93043, 42.2, NULL, NULL},
    {SPLIT_TUNING, "queue-gangs", 481.380317, 37.7, NULL, NULL},
    {SPLIT_TRACES, "fill-openb-default", 0.927524952, 0.9691, OPENB_PODS("default"), OPENB_NODES},
    {SPLIT_TRACES, "fill-openb-gpuspec33", 0.805917847, 0.9684, OPENB_PODS("gpuspec33"),
     OPENB_NODES},
    {SPLIT_TRACES, "fill-openb-gpushare100", 0.844952243, 0.8919, OPENB_PODS("gpushare100"),
     OPENB_NODES},
    {SPLIT_TRACES, "loss-openb-default", 0.8461716, 0.9751, OPENB_PODS("default"), NULL},
    {SPLIT_TRACES, "loss-openb-gpuspec33", 0.822427789, 0.9754, OPENB_PODS("gpuspec33"), NULL},
    {SPLIT_TRACES, "queue-openb-cpu250", 853.655186, 6, OPENB_PODS("cpu250"), NULL},
    {SPLIT_TRACES, "queue-itp-cluster04", 1033.3052, 381.9, "microsoft-itp-2021/cluster04.csv",
     NULL},
    {0},
};
