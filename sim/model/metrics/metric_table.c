/* Every metric, in the order in which results list them. Lines with a common beginning stand
 * together. Keys are a promise to users' scripts: add to them, and never rename one. */
#include "model/metrics/metrics.h"

#define LOWER 0
#define HIGHER HIGHER_IS_BETTER
#define FALLS FALLS_WITH_HARDWARE
#define RISES RISES_WITH_HARDWARE
#define SAMPLED NEEDS_FRAGMENTATION

/* clang-format off */
#define DEVICE_GROUP(group) \
    {group ".*.gpus", UNIT_COUNT, LOWER, "GPUs", NULL}, \
    {group ".*.jobs", UNIT_COUNT, LOWER, "Jobs", NULL}, \
    {group ".*.allocated", UNIT_RATIO, HIGHER, "Allocated", NULL}, \
    {group ".*.requested", UNIT_RATIO, HIGHER, "Requested", NULL}, \
    {group ".*.gpu_hours", UNIT_GPU_HOURS, LOWER, "GPU-hours", NULL}, \
    {group ".*.crash_neighbours", UNIT_NUMBER, LOWER, "Crash neighbours", NULL}

#define JOB_GROUP(group) \
    {group ".*.jobs", UNIT_COUNT, LOWER, "Jobs", NULL}, \
    {group ".*.started", UNIT_COUNT, HIGHER | RISES, "Started", NULL}, \
    {group ".*.rejected", UNIT_COUNT, LOWER | FALLS, "Rejected", NULL}, \
    {group ".*.waiting", UNIT_COUNT, LOWER | FALLS, "Waiting", NULL}, \
    {group ".*.nofit", UNIT_COUNT, LOWER | FALLS, "No-fits", NULL}, \
    {group ".*.preempted", UNIT_COUNT, LOWER | FALLS, "Preempted", NULL}, \
    {group ".*.wait_mean_s", UNIT_SECONDS, LOWER | FALLS, "Mean wait", NULL}, \
    {group ".*.wait_p50_s", UNIT_SECONDS, LOWER | FALLS, "Median wait", NULL}, \
    {group ".*.wait_p95_s", UNIT_SECONDS, LOWER | FALLS, "p95 wait", NULL}, \
    {group ".*.wait_max_s", UNIT_SECONDS, LOWER | FALLS, "Longest wait", NULL}, \
    {group ".*.allocated", UNIT_RATIO, HIGHER, "Allocated", NULL}, \
    {group ".*.gpu_hours", UNIT_GPU_HOURS, LOWER, "GPU-hours", NULL}

#define BACKTEST(group) \
    {group ".jobs", UNIT_COUNT, LOWER, "Jobs compared", NULL}, \
    {group ".recorded_mean_s", UNIT_SECONDS, LOWER, "Their recorded mean wait", NULL}, \
    {group ".simulated_mean_s", UNIT_SECONDS, LOWER, "Their simulated mean wait", NULL}, \
    {group ".mean_error", UNIT_RATIO, LOWER, "Error of the mean wait", NULL}, \
    {group ".recorded_p95_s", UNIT_SECONDS, LOWER, "Their recorded p95 wait", NULL}, \
    {group ".simulated_p95_s", UNIT_SECONDS, LOWER, "Their simulated p95 wait", NULL}, \
    {group ".p95_error", UNIT_RATIO, LOWER, "Error of the p95 wait", NULL}
/* clang-format on */

const struct metric_kind metric_table[] = {
    {"cluster.nodes", UNIT_COUNT, LOWER | RISES, "Nodes", NULL},
    {"cluster.gpus", UNIT_COUNT, LOWER | RISES, "GPUs", NULL},
    {"cluster.mean_gpus", UNIT_NUMBER, LOWER | RISES, "Mean GPUs", NULL},
    {"cluster.kw", UNIT_NUMBER, LOWER | RISES, "Power, kW", NULL},
    {"cluster.rack_units", UNIT_NUMBER, LOWER | RISES, "Rack units", NULL},
    {"jobs.total", UNIT_COUNT, LOWER, "Jobs", NULL},
    {"jobs.started", UNIT_COUNT, HIGHER | RISES, "Started", NULL},
    {"jobs.rejected", UNIT_COUNT, LOWER | FALLS, "Rejected", NULL},
    {"jobs.waiting", UNIT_COUNT, LOWER | FALLS, "Left waiting", NULL},
    {"jobs.waited", UNIT_COUNT, LOWER | FALLS, "Had to wait", NULL},
    {"jobs.preempted", UNIT_COUNT, LOWER | FALLS, "Preempted", NULL},
    {"jobs.finished", UNIT_COUNT, HIGHER, "Finished", NULL},
    {"jobs.in_place", UNIT_COUNT, LOWER, "Already running", NULL},
    {"utilization.allocated", UNIT_RATIO, HIGHER | FALLS, "Allocated", "mean allocation"},
    {"utilization.requested", UNIT_RATIO, HIGHER | FALLS, "Requested", NULL},
    {"utilization.peak", UNIT_RATIO, HIGHER | FALLS, "Allocated at peak", NULL},
    {"utilization.final", UNIT_RATIO, HIGHER | FALLS, "Allocated at end", "final allocation"},
    {"utilization.cpu", UNIT_RATIO, HIGHER | FALLS, "CPU allocated", NULL},
    {"utilization.memory", UNIT_RATIO, HIGHER | FALLS, "Memory allocated", NULL},
    {"gpu_hours.capacity", UNIT_GPU_HOURS, LOWER, "Capacity", NULL},
    {"gpu_hours.allocated", UNIT_GPU_HOURS, HIGHER, "Time allocated", NULL},
    {"gpu_hours.requested", UNIT_GPU_HOURS, HIGHER, "Time requested", NULL},
    {"gpu_hours.rounding", UNIT_GPU_HOURS, LOWER, "Time rounded up", NULL},
    {"gpu_hours.fragmented", UNIT_GPU_HOURS, LOWER | SAMPLED, "Time fragmented", NULL},
    {"gpu_hours.idle", UNIT_GPU_HOURS, LOWER | SAMPLED, "Time idle", NULL},
    {"gpu_hours.offline", UNIT_GPU_HOURS, LOWER, "Time offline", NULL},
    {"gpu_hours.lost", UNIT_GPU_HOURS, LOWER, "Work lost", NULL},
    {"gpu_hours.preemptions", UNIT_GPU_HOURS, LOWER, "Cost of preemptions", NULL},
    {"gpu_hours.moves", UNIT_GPU_HOURS, LOWER, "Cost of moves", NULL},
    {"fragmentation.mean", UNIT_RATIO, LOWER | SAMPLED, "Fragmented", "mean fragmentation"},
    {"fragmentation.final", UNIT_RATIO, LOWER | SAMPLED, "Fragmented at end",
     "final fragmentation"},
    {"fragmentation.by_cause.*", UNIT_RATIO, LOWER | SAMPLED, "Fragmented", NULL},
    {"nofit.count", UNIT_COUNT, LOWER | FALLS, "No-fits", NULL},
    {"nofit.out_of", UNIT_COUNT, LOWER, "Jobs to place", NULL},
    {"nofit.rate", UNIT_RATIO, LOWER | FALLS, "No-fit rate", NULL},
    {"nofit.binding", UNIT_NUMBER, LOWER | SAMPLED, "Held back by", NULL},        /* a word */
    {"nofit.runner_up", UNIT_NUMBER, LOWER | SAMPLED, "Nearly as much by", NULL}, /* a word */
    {"nofit.by_reason.*", UNIT_COUNT, LOWER | FALLS, "No-fits", NULL},
    {"nofit.by_cause.*", UNIT_COUNT, LOWER | FALLS, "No-fits", NULL},
    {"wait_s.mean", UNIT_SECONDS, LOWER | FALLS, "Mean wait", "mean wait"},
    {"wait_s.p50", UNIT_SECONDS, LOWER | FALLS, "Median wait", NULL},
    {"wait_s.p95", UNIT_SECONDS, LOWER | FALLS, "p95 wait", "p95 wait"},
    {"wait_s.p99", UNIT_SECONDS, LOWER | FALLS, "p99 wait", NULL},
    {"wait_s.max", UNIT_SECONDS, LOWER | FALLS, "Longest wait", NULL},
    {"wait_s.gpu_weighted_mean", UNIT_SECONDS, LOWER | FALLS, "GPU-weighted wait",
     "GPU-weighted mean wait"},
    {"hardware_wait_s.mean", UNIT_SECONDS, LOWER | FALLS, "Mean wait for hardware", NULL},
    {"hardware_wait_s.p50", UNIT_SECONDS, LOWER | FALLS, "Median wait for hardware", NULL},
    {"hardware_wait_s.p95", UNIT_SECONDS, LOWER | FALLS, "p95 wait for hardware", NULL},
    {"hardware_wait_s.p99", UNIT_SECONDS, LOWER | FALLS, "p99 wait for hardware", NULL},
    {"hardware_wait_s.max", UNIT_SECONDS, LOWER | FALLS, "Longest wait for hardware", NULL},
    {"held_s.jobs", UNIT_COUNT, LOWER, "Jobs held", NULL},
    {"held_s.mean", UNIT_SECONDS, LOWER, "Mean hold", NULL},
    {"held_s.max", UNIT_SECONDS, LOWER, "Longest hold", NULL},
    {"held_s.by_cause.not_eligible", UNIT_SECONDS, LOWER, "Mean hold until eligible", NULL},
    {"held_s.by_cause.limit", UNIT_SECONDS, LOWER, "Mean hold by a limit", NULL},
    {"fill.allocated_at_50", UNIT_RATIO, HIGHER, "Allocated at 50%", NULL},
    {"fill.allocated_at_100", UNIT_RATIO, HIGHER, "Allocated at 100%", "allocation at 100% demand"},
    {"fill.fgd_fragmentation_at_100", UNIT_RATIO, LOWER | SAMPLED, "FGD's fragmentation",
     "fragmentation as FGD counts it"},
    {"recorded_wait_s.jobs", UNIT_COUNT, LOWER, "Recorded waits", NULL},
    {"recorded_wait_s.mean", UNIT_SECONDS, LOWER, "Recorded mean wait", NULL},
    {"recorded_wait_s.p50", UNIT_SECONDS, LOWER, "Recorded median wait", NULL},
    {"recorded_wait_s.p95", UNIT_SECONDS, LOWER, "Recorded p95 wait", NULL},
    {"recorded_wait_s.p99", UNIT_SECONDS, LOWER, "Recorded p99 wait", NULL},
    {"recorded_wait_s.max", UNIT_SECONDS, LOWER, "Recorded longest wait", NULL},
    BACKTEST("backtest"),
    {"backtest.not_started", UNIT_COUNT, LOWER, "Recorded, but not started", NULL},
    {"turnaround_s.mean", UNIT_SECONDS, LOWER, "Mean turnaround", "mean turnaround"},
    {"turnaround_s.p50", UNIT_SECONDS, LOWER, "Median turnaround", "median turnaround"},
    {"turnaround_s.p95", UNIT_SECONDS, LOWER, "p95 turnaround", "p95 turnaround"},
    {"turnaround_s.p99", UNIT_SECONDS, LOWER, "p99 turnaround", "p99 turnaround"},
    {"turnaround_s.jobs", UNIT_COUNT, HIGHER, "Jobs in turnaround", NULL},
    {"bounded_slowdown.mean", UNIT_NUMBER, LOWER, "Bounded slowdown", "mean bounded slowdown"},
    {"queue_length.mean", UNIT_NUMBER, LOWER, "Mean queue length", NULL},
    {"queue_length.max", UNIT_COUNT, LOWER, "Longest queue", NULL},
    {"run_s.arrivals", UNIT_SECONDS, LOWER, "Span of arrivals", NULL},
    {"run_s.total", UNIT_SECONDS, LOWER, "Length of run", NULL},
    {"energy.kwh", UNIT_NUMBER, LOWER, "Energy, kWh", NULL},
    {"energy.gpu_kwh", UNIT_NUMBER, LOWER, "GPU energy, kWh", NULL},
    {"energy.cpu_kwh", UNIT_NUMBER, LOWER, "CPU energy, kWh", NULL},
    {"energy.mean_watts", UNIT_NUMBER, LOWER, "Mean power, W", NULL},
    {"energy.final_watts", UNIT_NUMBER, LOWER, "Power at end, W", NULL},
    {"cost.total", UNIT_MONEY, LOWER, "Cost", "cost"},
    {"cost.per_hour", UNIT_MONEY, LOWER, "Cost an hour", "cost an hour"},
    {"cost.owned", UNIT_MONEY, LOWER | RISES, "Cost of owned nodes", NULL},
    {"cost.rented", UNIT_MONEY, LOWER, "Rent", "rent"},
    {"cost.electricity", UNIT_MONEY, LOWER, "Electricity", "cost of electricity"},
    {"cost.per_requested_gpu_hour", UNIT_MONEY, LOWER, "Cost a GPU-hour",
     "cost a requested GPU-hour"},
    {"renting.node_hours", UNIT_NUMBER, LOWER, "Node-hours rented", NULL},
    {"renting.gpu_hours", UNIT_GPU_HOURS, LOWER, "Time rented", NULL},
    {"renting.startup_node_hours", UNIT_NUMBER, LOWER, "Node-hours starting", NULL},
    {"renting.peak_nodes", UNIT_COUNT, LOWER, "Most nodes rented", NULL},
    {"renting.rentals", UNIT_COUNT, LOWER, "Rentals", NULL},
    {"renting.interruptions", UNIT_COUNT, LOWER, "Interruptions", NULL},
    {"serving.attainment", UNIT_RATIO, HIGHER | RISES, "Attainment", "attainment"},
    {"serving.missed_starting", UNIT_RATIO, LOWER, "Missed in start-up", NULL},
    {"serving.missed_unplaced", UNIT_RATIO, LOWER | FALLS, "Missed for lack of room", NULL},
    {"serving.worst_missed_unplaced", UNIT_RATIO, LOWER | FALLS, "Worst service's lack of room",
     NULL},
    {"serving.unplaced", UNIT_RATIO, LOWER | FALLS, "Replica time with no room", NULL},
    {"serving.withdrawn", UNIT_COUNT, LOWER, "Replicas withdrawn", NULL},
    {"serving.requests", UNIT_COUNT, HIGHER, "Requests", NULL},
    {"serving.gpu_hours", UNIT_GPU_HOURS, LOWER, "Time serving", "GPU time of the services"},
    {"serving.cost_per_million_tokens", UNIT_MONEY, LOWER, "Cost a million tokens",
     "cost a million tokens"},
    {"elastic.members_added", UNIT_COUNT, 0, "Members added", NULL},
    {"elastic.members_removed", UNIT_COUNT, LOWER, "Members removed", NULL},
    {"elastic.members_waiting", UNIT_COUNT, LOWER, "Members left waiting", NULL},
    {"elastic.mean_size", UNIT_RATIO, HIGHER, "Size of elastic jobs", NULL},
    {"evictions.preemptions", UNIT_COUNT, LOWER, "Preemptions", NULL},
    {"evictions.moves", UNIT_COUNT, LOWER, "Moves", NULL},
    {"evictions.by_faults", UNIT_COUNT, LOWER, "Evictions by faults", NULL},
    {"evictions.suspensions", UNIT_COUNT, LOWER, "Evictions that kept all work", NULL},
    {"evictions.mean_wait_s", UNIT_SECONDS, LOWER | FALLS, "Mean wait after evictions", NULL},
    {"faults.count", UNIT_COUNT, LOWER, "Faults", NULL},
    {"faults.node_days_down", UNIT_NUMBER, LOWER, "Node-days down", NULL},
    {"faults.abandoned_jobs", UNIT_COUNT, LOWER, "Abandoned", NULL},
    {"sharing.tenants_per_device", UNIT_NUMBER, LOWER, "Tenants per device", NULL},
    {"sharing.most_tenants", UNIT_COUNT, LOWER, "Most tenants", NULL},
    {"sharing.overcommit_time", UNIT_RATIO, LOWER, "Time overcommitted", NULL},
    {"sharing.overcommit_gpu_hours", UNIT_GPU_HOURS, LOWER, "Overcommitted", NULL},
    {"sharing.overcommit_jobs", UNIT_COUNT, LOWER, "Exposed to overcommit", NULL},
    {"sharing.crash_neighbours", UNIT_NUMBER, LOWER, "Crash neighbours", NULL},
    {"sharing.crash_neighbours_by_mode.*", UNIT_NUMBER, LOWER, "Crash neighbours", NULL},
    {"slowdown.mean", UNIT_NUMBER, LOWER, "Mean slowdown", NULL},
    {"slowdown.mig_setup_gpu_hours", UNIT_GPU_HOURS, LOWER, "MIG set-up", NULL},
    {"topology.multi_node_jobs", UNIT_COUNT, LOWER, "Multi-node jobs", NULL},
    {"topology.preferring_jobs", UNIT_COUNT, LOWER, "Prefer a level", NULL},
    {"topology.preference_met", UNIT_RATIO, HIGHER | RISES, "Preference met",
     "share of preferences met"},
    {"topology.too_large_jobs", UNIT_COUNT, LOWER, "Fit no domain", NULL},
    {"topology.mean_wait_s", UNIT_SECONDS, LOWER | FALLS, "Wait with a level",
     "mean wait of the jobs that name a level"},
    {"topology_by_level.*.domains", UNIT_COUNT, LOWER | RISES, "Domains", NULL},
    {"topology_by_level.*.mean_spanned", UNIT_NUMBER, LOWER | FALLS, "Mean spanned", NULL},
    {"topology_by_level.*.max_spanned", UNIT_COUNT, LOWER | FALLS, "Most spanned", NULL},
    {"topology_by_level.*.in_one_domain", UNIT_RATIO, HIGHER | RISES, "In one domain", NULL},
    {"refusals.*", UNIT_COUNT, LOWER, "Refused", NULL},
    DEVICE_GROUP("by_class"),
    DEVICE_GROUP("by_sharing"),
    DEVICE_GROUP("by_model"),
    JOB_GROUP("by_queue"),
    {"by_queue.*.cost", UNIT_MONEY, LOWER, "Cost", NULL},
    JOB_GROUP("by_size"),
    {"by_service.*.attainment", UNIT_RATIO, HIGHER | RISES, "Attainment", NULL},
    {"by_service.*.missed_starting", UNIT_RATIO, LOWER, "Missed in start-up", NULL},
    {"by_service.*.missed_unplaced", UNIT_RATIO, LOWER | FALLS, "Missed for lack of room", NULL},
    {"by_service.*.unplaced", UNIT_RATIO, LOWER | FALLS, "Replica time with no room", NULL},
    {"by_service.*.requests", UNIT_COUNT, HIGHER, "Requests", NULL},
    {"by_service.*.gpu_hours", UNIT_GPU_HOURS, LOWER, "GPU-hours", NULL},
    {"by_service.*.cost_per_million_tokens", UNIT_MONEY, LOWER, "Cost a million tokens", NULL},
    {"by_service.*.replicas_max", UNIT_COUNT, LOWER, "Most replicas", NULL},
    {"by_service.*.replicas_needed", UNIT_COUNT, LOWER, "Most replicas needed", NULL},
    {"by_service.*.withdrawn", UNIT_COUNT, LOWER, "Withdrawn", NULL},
    {"by_service.*.starts", UNIT_COUNT, LOWER, "Starts", NULL},
    BACKTEST("backtest_by_partition.*"),
    BACKTEST("backtest_by_account.*"),
    BACKTEST("backtest_by_size.*"),
    {"work.decisions", UNIT_COUNT, LOWER, "Decisions", NULL},
    {"work.node_checks", UNIT_COUNT, LOWER, "Node checks", NULL},
    {"work.scores", UNIT_COUNT, LOWER, "Scores", NULL},
    {"work.index_steps", UNIT_COUNT, LOWER, "Index steps", NULL},
    {"work.queue_steps", UNIT_COUNT, LOWER, "Queue steps", NULL},
    {0},
};
