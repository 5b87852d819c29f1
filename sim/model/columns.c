#include "model/columns.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

#define HOST_CPU "cpus|cores|cpucores|vcpu|vcpus|numcpu|numcpus|ncpus|cpunum|hostcpu"
#define HOST_MEMORY "hostmemory|systemmemory|cpumemory|mainmemory|ram|hostram|systemram|mem|hostmem"
#define GPU_COUNT "gpucount|numgpu|numgpus|ngpus|gpunum|numberofgpus|numofgpus|noofgpus|devices"
#define GPU_MEMORY                                                                                 \
    "gpumem|vram|gpuram|gpuvram|memorypergpu|memorygpu|mempergpu|gpumemorypergpu|"                 \
    "gpumemorygpu|gpumemgpu|vramgpu|gpumemorypercard|vrampergpu|devicememory|videomemory"

static const struct column node_columns[NODE_COLUMNS] = {
    [NODE_NAME] = {.name = "node",
                   .kind = CELL_NAME,
                   .synonyms = "nodename|hostname|host|name|server|servername|machine|nodeid|"
                               "nodetype|instancetype|id"},
    [NODE_COUNT] = {.name = "count",
                    .kind = CELL_COUNT,
                    .synonyms = "nodes|nodecount|numnodes|numberofnodes|servers|quantity|qty"},
    [NODE_MODEL] = {.name = "model",
                    .kind = CELL_TEXT,
                    .synonyms = "gpumodel|gputype|gpuname|accelerator|acceleratortype|card|device"},
    [NODE_GPUS] = {.name = "gpus",
                   .kind = CELL_COUNT,
                   .synonyms = GPU_COUNT "|cards|gpuqty|gpuquantity",
                   .words = "*"},
    [NODE_GPU_MEMORY] = {.name = "gpu_memory",
                         .kind = CELL_MEMORY,
                         .synonyms = GPU_MEMORY,
                         .words = "unknown"},
    [NODE_SHARING] = {.name = "sharing",
                      .kind = CELL_TEXT,
                      .synonyms = "sharingstrategy|sharingmode|gpusharing|strategy"},
    [NODE_VENDOR] = {.name = "vendor", .kind = CELL_TEXT, .synonyms = "gpuvendor"},
    [NODE_RESERVE] = {.name = "reserve", .kind = CELL_MEMORY},
    [NODE_QUIRKS] = {.name = "quirks", .kind = CELL_TEXT},
    [NODE_CPU] = {.name = "cpu", .kind = CELL_CPU, .synonyms = HOST_CPU, .words = "unlimited"},
    [NODE_MEMORY] = {.name = "memory",
                     .kind = CELL_MEMORY,
                     .synonyms = HOST_MEMORY,
                     .words = "unlimited"},
    [NODE_ACCEL_VERSION] = {.name = "accel_version",
                            .kind = CELL_TEXT,
                            .synonyms = "cudaversion|cuda|rocmversion|rocm"},
    [NODE_LABELS] = {.name = "labels", .kind = CELL_TEXT, .synonyms = "label|nodelabels"},
    [NODE_TAINTS] = {.name = "taints", .kind = CELL_TEXT, .synonyms = "taint"},
    [NODE_RACK] = {.name = "rack", .kind = CELL_TEXT, .synonyms = "rackid"},
    [NODE_COST] =
        {.name = "cost_per_hour",
         .kind = CELL_MONEY,
         .synonyms = "costhour|costh|costhr|hourlycost|priceperhour|pricehour|priceh|hourlyprice"},
    [NODE_MAX_COUNT] = {.name = "max_count", .kind = CELL_COUNT, .words = "unlimited"},
    [NODE_STATE] = {.name = "state", .kind = CELL_TEXT},
    [NODE_JOINS] = {.name = "joins", .kind = CELL_MOMENT, .synonyms = "joinsat|availablefrom"},
    [NODE_PRODUCT] = {.name = "product", .kind = CELL_TEXT},
    [NODE_GPU] = {.name = "gpu", .kind = CELL_COUNT, .words = "*"},
};

static const struct column job_columns[JOB_COLUMNS] = {
    [JOB_NAME] = {.name = "job",
                  .kind = CELL_NAME,
                  .synonyms = "jobid|jobname|name|id|pod|podname|task|taskid"},
    [JOB_ARRIVAL] =
        {.name = "arrival",
         .kind = CELL_MOMENT,
         .synonyms =
             "arrivaltime|submit|submittime|submitted|submittedat|submissiontime|submission|"
             "submitdate|creationtime|created|createdat|timestamp"},
    [JOB_DURATION] = {.name = "duration",
                      .kind = CELL_DURATION,
                      .synonyms = "runtime|elapsed|elapsedtime|runningtime|length|walltime",
                      .words = "never|forever|endless|unlimited"},
    [JOB_GPUS] = {.name = "gpus",
                  .kind = CELL_AMOUNT,
                  .synonyms = GPU_COUNT "|gpusrequested|requestedgpus|gpurequest|gpu",
                  .words = "*"},
    [JOB_GPU_FRACTION] = {.name = "gpu_fraction",
                          .kind = CELL_FRACTION,
                          .synonyms = "fraction|gpushare"},
    [JOB_GPU_MEMORY] = {.name = "gpu_memory", .kind = CELL_MEMORY, .synonyms = GPU_MEMORY},
    [JOB_PROFILE] = {.name = "profile", .kind = CELL_TEXT, .synonyms = "migprofile"},
    [JOB_GPU_COMPUTE] = {.name = "gpu_compute", .kind = CELL_FRACTION},
    [JOB_GPU_MEMORY_LIMIT] = {.name = "gpu_memory_limit", .kind = CELL_MEMORY, .words = "*"},
    [JOB_COMPUTE_MODE] = {.name = "compute_mode", .kind = CELL_TEXT},
    [JOB_GPU_MODE] = {.name = "gpu_mode", .kind = CELL_TEXT},
    [JOB_NODE_POLICY] = {.name = "node_policy", .kind = CELL_TEXT},
    [JOB_DEVICE_POLICY] = {.name = "device_policy", .kind = CELL_TEXT},
    [JOB_CPU] = {.name = "cpu", .kind = CELL_CPU, .synonyms = HOST_CPU "|cpurequest"},
    [JOB_MEMORY] = {.name = "memory",
                    .kind = CELL_MEMORY,
                    .synonyms = HOST_MEMORY "|memoryrequest"},
    [JOB_MODELS] = {.name = "models",
                    .kind = CELL_TEXT,
                    .synonyms = "gpumodels|gpumodel|gputype|gputypes|gpuspec|model"},
    [JOB_VENDOR] = {.name = "vendor", .kind = CELL_TEXT, .synonyms = "gpuvendor"},
    [JOB_MIN_ACCEL_VERSION] = {.name = "min_accel_version",
                               .kind = CELL_TEXT,
                               .synonyms = "mincudaversion|mincuda"},
    [JOB_SELECTOR] = {.name = "selector", .kind = CELL_TEXT, .synonyms = "nodeselector"},
    [JOB_TOLERATIONS] = {.name = "tolerations", .kind = CELL_TEXT, .synonyms = "toleration"},
    [JOB_GROUP] = {.name = "group", .kind = CELL_TEXT},
    [JOB_MAX_PER_NODE] = {.name = "max_per_node", .kind = CELL_COUNT, .words = "-1|-1.0|unlimited"},
    [JOB_CONTAINERS] = {.name = "containers", .kind = CELL_TEXT},
    [JOB_REPLICAS] = {.name = "replicas",
                      .kind = CELL_COUNT,
                      .synonyms = "members|workers|numworkers|numreplicas"},
    [JOB_IS_MULTI_NODE] = {.name = "multi_node", .kind = CELL_BOOLEAN},
    [JOB_QUEUE] = {.name = "queue", .kind = CELL_NAME, .synonyms = "queuename|partition|tenant|vc"},
    [JOB_PRIORITY] = {.name = "priority", .kind = CELL_INTEGER, .synonyms = "prio"},
    [JOB_IS_PREEMPTIBLE] = {.name = "preemptible", .kind = CELL_BOOLEAN, .synonyms = "preemptable"},
    [JOB_IS_IN_PLACE] = {.name = "in_place", .kind = CELL_BOOLEAN},
    [JOB_NODE] = {.name = "node", .kind = CELL_NAME},
    [JOB_TIME_LIMIT] = {.name = "time_limit",
                        .kind = CELL_DURATION,
                        .synonyms = "walltimelimit|maxruntime",
                        .words = "unlimited|none"},
    [JOB_CHECKPOINT] = {.name = "checkpoint",
                        .kind = CELL_DURATION,
                        .synonyms = "checkpointinterval",
                        .words = "never|none"},
    [JOB_RECORDED_WAIT] = {.name = "recorded_wait", .kind = CELL_DURATION},
    [JOB_INSTANCE_TYPE] = {.name = "instance_type", .kind = CELL_TEXT},
    [JOB_TEMPLATES] = {.name = "templates", .kind = CELL_TEXT},
    [JOB_AIM_MODEL] = {.name = "aim_model", .kind = CELL_TEXT},
    [JOB_MIN_VRAM] = {.name = "min_vram", .kind = CELL_MEMORY},
    [JOB_PRECISION] = {.name = "precision", .kind = CELL_TEXT},
    [JOB_METRIC] = {.name = "metric", .kind = CELL_TEXT},
    [JOB_ALLOW_UNOPTIMIZED] = {.name = "allow_unoptimized", .kind = CELL_TEXT},
    [JOB_PARAMETERS] = {.name = "parameters", .kind = CELL_TEXT},
    [JOB_CONTEXT] = {.name = "context", .kind = CELL_TEXT},
    [JOB_SEQUENCES] = {.name = "sequences", .kind = CELL_TEXT},
    [JOB_LAYERS] = {.name = "layers", .kind = CELL_TEXT},
    [JOB_KV_HEADS] = {.name = "kv_heads", .kind = CELL_TEXT},
    [JOB_HEAD_DIM] = {.name = "head_dim", .kind = CELL_TEXT},
    [JOB_KV_PRECISION] = {.name = "kv_precision", .kind = CELL_TEXT},
    [JOB_VISION] = {.name = "vision", .kind = CELL_TEXT},
    [JOB_SYSTEM_FIELDS] = {.name = "system_fields", .kind = CELL_TEXT},
    [JOB_START] = {.name = "start",
                   .kind = CELL_MOMENT,
                   .synonyms = "starttime|started|startedat|startdate"},
    [JOB_END] = {.name = "end",
                 .kind = CELL_MOMENT,
                 .synonyms = "endtime|ended|endedat|enddate|finish|finishtime|finished"},
};

const struct schema node_schema = {
    .columns = node_columns, .count = NODE_COLUMNS, .has_resources = true};
const struct schema job_schema = {
    .columns = job_columns, .count = JOB_COLUMNS, .has_resources = true};

bool names_a_total(const char *name)
{
    static const char *const totals[] = {"total",  "totals",     "subtotal",    "sub-total",
                                         "sum",    "summe",      "gesamt",      "totaal",
                                         "totale", "total gpus", "total nodes", "total jobs"};
    size_t length = strcspn(name, ":(");
    while (length && name[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        size_t size = strlen(totals[i]);
        /* "Grand Total", and "Research Total" as a spreadsheet's subtotals have it. */
        bool last_word = i < 3 && length > size && name[length - size - 1] == ' ';
        if ((length == size || last_word) &&
            strncasecmp(name + length - size, totals[i], size) == 0)
            return true;
    }
    return false;
}
