/* The figures of groups of jobs and of devices. */
#include "replay/stats/summary.h"

#include <stdlib.h>

enum job_grouping { ALL_JOBS, BY_QUEUE, BY_SIZE };

static const char *const size_names[SIZE_CLASSES] = {"cpu_only", "partial", "1",    "2",
                                                     "3-4",      "5-8",     "9-64", "65+"};

static size_t group_of(enum job_grouping grouping, size_t bucket)
{
    if (grouping == ALL_JOBS)
        return 0;
    return grouping == BY_QUEUE ? bucket / SIZE_CLASSES : bucket % SIZE_CLASSES;
}

static void spread_waits(const struct tally *tally, enum job_grouping grouping,
                         struct job_group *groups, size_t count)
{
    int64_t *waits = reallocate(NULL, tally->wait_count, sizeof *waits);
    size_t *ends = allocate(count, sizeof *ends);
    for (size_t i = 1; i < count; i++)
        ends[i] = ends[i - 1] + groups[i - 1].waited;
    for (size_t i = 0; i < tally->wait_count; i++)
        waits[ends[group_of(grouping, tally->waits[i].bucket)]++] = tally->waits[i].ms;
    for (size_t i = 0; i < count; i++)
        groups[i].waits =
            spread_of(waits + ends[i] - groups[i].waited, groups[i].waited, groups[i].at_once);
    free(ends);
    free(waits);
}

/* `groups` must be zeroed. */
static void group_jobs(const struct run *run, enum job_grouping grouping, struct job_group *groups,
                       size_t count)
{
    for (size_t i = 0; i < run->tally.bucket_count; i++) {
        const struct job_bucket *bucket = &run->tally.buckets[i];
        struct job_group *group = &groups[group_of(grouping, i)];
        group->jobs += bucket->jobs;
        group->started += bucket->started;
        group->rejected += bucket->rejected;
        group->nofits += bucket->nofits;
        group->preempted += bucket->preempted;
        group->at_once += bucket->at_once;
        group->waited += bucket->waited;
        group->mean_allocated += timeline_mean(&run->timeline, &bucket->allocated);
        group->allocated_ms += gauge_area(&bucket->allocated, run->elapsed_ms);
    }
    spread_waits(&run->tally, grouping, groups, count);
}

struct job_group all_jobs(const struct run *run)
{
    struct job_group all = {0};
    group_jobs(run, ALL_JOBS, &all, 1);
    return all;
}

static void add_job_groups(struct run *run, enum job_grouping grouping, const char *const *names,
                           size_t count)
{
    struct job_group *groups = allocate(count, sizeof *groups);
    group_jobs(run, grouping, groups, count);
    for (size_t i = 0; i < count; i++) {
        const struct job_group *group = &groups[i];
        if (!group->jobs)
            continue;
        ADD_FIGURES(&run->result->metrics, grouping == BY_QUEUE ? "by_queue" : "by_size", names[i],
                    {"jobs", group->jobs, UNIT_COUNT}, {"started", group->started, UNIT_COUNT},
                    {"rejected", group->rejected, UNIT_COUNT},
                    {"waiting", group->jobs - group->started - group->rejected, UNIT_COUNT},
                    {"nofit", group->nofits, UNIT_COUNT},
                    {"preempted", group->preempted, UNIT_COUNT},
                    {"wait_mean_s", group->waits.mean / 1000, UNIT_SECONDS},
                    {"wait_p50_s", group->waits.p50 / 1000, UNIT_SECONDS},
                    {"wait_p95_s", group->waits.p95 / 1000, UNIT_SECONDS},
                    {"wait_max_s", group->waits.max / 1000, UNIT_SECONDS},
                    {"allocated", part_of(group->mean_allocated, (double)run->totals->capacity),
                     UNIT_RATIO},
                    {"gpu_hours", gpu_hours(group->allocated_ms), UNIT_GPU_HOURS});
    }
    free(groups);
}

enum device_grouping { BY_CLASS, BY_SHARING, BY_MODEL };

struct device_totals {
    double gpus, jobs, allocated_ms;
    double mean[USE_GAUGES];
};

static void add_use(const struct run *run, struct device_totals *group, const struct use *use)
{
    group->jobs += use->jobs;
    group->allocated_ms += gauge_area(&use->gauges[USE_ALLOCATED], run->elapsed_ms);
    for (size_t gauge = 0; gauge < USE_GAUGES; gauge++)
        group->mean[gauge] += timeline_mean(&run->timeline, &use->gauges[gauge]);
}

static double crash_neighbours(const struct device_totals *group)
{
    return part_of(group->mean[USE_NEIGHBOURS], group->mean[USE_TENANTS]);
}

void add_crash_figures(struct run *run)
{
    struct device_totals all = {0}, by_mode[2] = {0};
    for (size_t i = 0; i < run->usage.use_count; i++) {
        const struct use *use = &run->usage.uses[i];
        add_use(run, &all, use);
        if (run->prepared->isolation[use->example.kind] == ISOLATION_BY_MODE &&
            use->example.mode == PS_BY_BUDGET)
            add_use(run, &by_mode[use->sm_sharing], use);
    }
    struct metrics *metrics = &run->result->metrics;
    ADD_FIGURES(metrics, "sharing", NULL,
                {"crash_neighbours", crash_neighbours(&all), UNIT_NUMBER});
    ADD_FIGURES(metrics, "sharing", "crash_neighbours_by_mode",
                {"time-slicing", crash_neighbours(&by_mode[0]), UNIT_NUMBER},
                {"sm-sharing", crash_neighbours(&by_mode[1]), UNIT_NUMBER});
}

static const char *kind_group(const struct ps_kind *kind, enum device_grouping grouping)
{
    if (grouping == BY_CLASS)
        return ps_hardware_class_name(kind->hardware_class);
    return kind->spec.model ? kind->spec.model->name : "unknown";
}

static void add_device_groups(struct run *run, enum device_grouping grouping, const char *section)
{
    const struct ps_fleet *fleet = run->prepared->fleet;
    uint32_t kinds = run->prepared->size->kinds;
    struct device_totals *groups = allocate(kinds + run->usage.use_count, sizeof *groups);
    struct keys names = {0};
    for (uint32_t id = 0; grouping != BY_SHARING && id < kinds; id++) {
        const struct ps_kind *kind = ps_fleet_kind(fleet, id);
        groups[keys_add_text(&names, kind_group(kind, grouping))].gpus += kind->spec.count;
    }
    /* By kind and way, so that the order does not depend on which job came first. */
    for (size_t i = 0; i < run->usage.use_number_count; i++) {
        if (!run->usage.use_numbers[i])
            continue;
        const struct use *use = &run->usage.uses[run->usage.use_numbers[i] - 1];
        const struct ps_kind *kind = ps_fleet_kind(fleet, use->example.kind);
        const char *name = grouping == BY_SHARING ? ps_sharing_class(fleet, &use->example)
                                                  : kind_group(kind, grouping);
        add_use(run, &groups[keys_add_text(&names, *name ? name : "unified_memory")], use);
    }
    for (size_t i = 0; i < names.count; i++) {
        const struct device_totals *group = &groups[i];
        double capacity =
            (grouping == BY_SHARING ? run->prepared->size->devices : group->gpus) * PS_GPU;
        if (grouping != BY_SHARING)
            ADD_FIGURES(&run->result->metrics, section, names.items[i],
                        {"gpus", group->gpus, UNIT_COUNT});
        ADD_FIGURES(&run->result->metrics, section, names.items[i],
                    {"jobs", group->jobs, UNIT_COUNT},
                    {"allocated", part_of(group->mean[USE_ALLOCATED], capacity), UNIT_RATIO},
                    {"requested", part_of(group->mean[USE_REQUESTED], capacity), UNIT_RATIO},
                    {"gpu_hours", gpu_hours(group->allocated_ms), UNIT_GPU_HOURS},
                    {"crash_neighbours", crash_neighbours(group), UNIT_NUMBER});
    }
    keys_release(&names);
    free(groups);
}

void add_breakdowns(struct run *run)
{
    const struct keys *queues = &run->prepared->inputs.workload->queues;
    add_device_groups(run, BY_CLASS, "by_class");
    add_device_groups(run, BY_SHARING, "by_sharing");
    add_device_groups(run, BY_MODEL, "by_model");
    add_job_groups(run, BY_QUEUE, queues->items, queues->count);
    add_job_groups(run, BY_SIZE, size_names, SIZE_CLASSES);
}
