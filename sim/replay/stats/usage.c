#include "replay/core/run.h"

#include <stdlib.h>

/* A way is a device mode, with PS_IDLE for a draw on a unified pool; then sm-sharing; then each
 * MIG profile. */
enum {
    WAY_SM_SHARING = PS_BY_INSTANCE + 1,
    WAY_PROFILES,
    WAYS = WAY_PROFILES + PS_MAX_MIG_PROFILES
};

void usage_init(struct run *run)
{
    struct usage *usage = &run->usage;
    const struct prepared_inputs *prepared = run->prepared;
    usage->use_number_count = (size_t)prepared->size->kinds * WAYS;
    usage->use_numbers = allocate(usage->use_number_count, sizeof *usage->use_numbers);
    usage->tenants = allocate(prepared->domain_count, sizeof *usage->tenants);
    if (run->settings->keep & KEEP_SERIES)
        usage->devices = allocate(prepared->size->devices, sizeof *usage->devices);
}

static uint32_t add_use(struct run *run, const struct ps_hold *hold, bool sm_sharing)
{
    struct usage *usage = &run->usage;
    enum isolation isolation = run->prepared->isolation[hold->kind];
    APPEND(usage->uses, usage->use_count, usage->use_capacity,
           (struct use){.example = *hold,
                        .sm_sharing = sm_sharing,
                        .faults_spread = sm_sharing || isolation == ISOLATION_NONE ||
                                         isolation == ISOLATION_INSTANCE});
    return (uint32_t)usage->use_count;
}

static inline struct use *use_of(struct run *run, const struct slot *running_id,
                                 const struct ps_hold *hold)
{
    uint32_t way = hold->host_only ? PS_IDLE : hold->mode;
    if (hold->slot >= 0)
        way = WAY_PROFILES + hold->profile;
    else if (running_id->sm_sharing && way == PS_BY_BUDGET &&
             run->prepared->isolation[hold->kind] == ISOLATION_BY_MODE)
        way = WAY_SM_SHARING;
    uint32_t *number = &run->usage.use_numbers[hold->kind * WAYS + way];
    if (!*number)
        *number = add_use(run, hold, way == WAY_SM_SHARING);
    return &run->usage.uses[*number - 1];
}

__attribute__((always_inline)) static inline void count_tenant(struct run *run, struct use *use,
                                                               const struct ps_hold *hold, int sign)
{
    struct usage *usage = &run->usage;
    gauge_add(&use->gauges[USE_TENANTS], run->elapsed_ms, sign);
    if (hold->mode == PS_HELD_WHOLE) {
        usage->most_tenants += !usage->most_tenants;
        return;
    }
    uint32_t device = prepared_device(run->prepared, hold);
    uint32_t tenants = usage->tenants[device] += (uint32_t)sign;
    usage->most_tenants = tenants > usage->most_tenants ? tenants : usage->most_tenants;
    uint32_t domain = use->faults_spread ? prepared_domain(run->prepared, hold) : DOMAIN_NONE;
    if (domain == DOMAIN_NONE)
        return;
    if (domain != device)
        tenants = usage->tenants[domain] += (uint32_t)sign;
    int64_t others = tenants - (sign > 0);
    gauge_add(&use->gauges[USE_NEIGHBOURS], run->elapsed_ms, others * 2 * sign);
}

/* Returns the use of the first hold, if that is on a device. */
__attribute__((always_inline)) static inline struct use *count_holds(struct run *run,
                                                                     const struct slot *running_id,
                                                                     const struct ps_hold *holds,
                                                                     size_t count, int sign)
{
    struct use *use = NULL;
    double elapsed_ms = run->elapsed_ms;
    int64_t allocated = 0;
    for (size_t i = count; i-- > 0;) {
        const struct ps_hold *hold = &holds[i];
        if (hold->device < 0) {
            use = NULL;
            continue;
        }
        use = use_of(run, running_id, hold);
        allocated += hold->allocated;
        gauge_add(&use->gauges[USE_ALLOCATED], elapsed_ms, sign * hold->allocated);
        gauge_add(&use->gauges[USE_REQUESTED], elapsed_ms, sign * hold->requested);
        if (!hold->host_only)
            count_tenant(run, use, hold, sign);
        if (run->usage.devices)
            gauge_add(&run->usage.devices[prepared_device(run->prepared, hold)], elapsed_ms,
                      sign * hold->allocated);
    }
    gauge_add(&run->tally.buckets[running_id->bucket].allocated, elapsed_ms, sign * allocated);
    return use;
}

/* Only a start can overcommit a device, so a job was exposed if such a start, its own included,
 * came on one of its devices while it ran. That needs no list of each device's tenants. */
static void note_overcommit(struct run *run, const struct ps_hold *holds, size_t count)
{
    struct usage *usage = &run->usage;
    if (!usage->last_overcommit)
        usage->last_overcommit =
            allocate(run->prepared->size->devices, sizeof *usage->last_overcommit);
    usage->overcommits++;
    for (size_t i = 0; i < count; i++) {
        if (!holds_device(&holds[i]))
            continue;
        const struct ps_node *node = ps_cluster_node(run->cluster, holds[i].node);
        if (ps_node_device(node, (uint32_t)holds[i].device).overcommitted)
            usage->last_overcommit[prepared_device(run->prepared, &holds[i])] = usage->overcommits;
    }
}

static void note_exposure(struct run *run, const struct slot *running_id,
                          const struct ps_hold *holds, size_t count)
{
    struct usage *usage = &run->usage;
    uint8_t *marks = &run->marks[running_id->running.job];
    for (size_t i = 0; i < count && !(*marks & MARK_EXPOSED); i++) {
        if (holds_device(&holds[i]) &&
            usage->last_overcommit[prepared_device(run->prepared, &holds[i])] >
                running_id->overcommits_before) {
            *marks |= MARK_EXPOSED;
            usage->exposed_jobs++;
        }
    }
}

static inline void close_account(struct run *run, const struct slot *running_id,
                                 const struct ps_hold *holds, size_t count)
{
    if (run->usage.overcommits > running_id->overcommits_before)
        note_exposure(run, running_id, holds, count);
    if (!run->settings->mig_setup_ms)
        return;
    int64_t setup_ms = run_setup_ms(run, running_id->running.booking);
    int64_t ran_ms = run->now_ms - running_id->running.start_ms;
    for (size_t i = 0; i < count; i++)
        run->usage.setup_ms += holds[i].allocated * (double)(setup_ms < ran_ms ? setup_ms : ran_ms);
}

void usage_start(struct run *run, struct slot *running_id, const struct ps_hold *holds,
                 size_t count, bool first)
{
    struct use *use = count_holds(run, running_id, holds, count, 1);
    if (use && first)
        use->jobs++;
    running_id->overcommits_before = run->usage.overcommits;
    if (run->totals->overcommitted_devices)
        note_overcommit(run, holds, count);
    if (!first || !run->prepared->has_unconfigured ||
        job_at(run, running_id->running.job)->request.ask == PS_ASK_WHOLE)
        return;
    bool unconfigured = false;
    for (size_t i = 0; i < count; i++)
        unconfigured |=
            holds_device(&holds[i]) &&
            ps_fleet_kind(run->prepared->fleet, holds[i].kind)->strategy == PS_UNCONFIGURED;
    run->usage.unconfigured_jobs += unconfigured;
}

void usage_stop(struct run *run, const struct slot *running_id, const struct ps_hold *holds,
                size_t count)
{
    count_holds(run, running_id, holds, count, -1);
    close_account(run, running_id, holds, count);
}

void usage_mark(struct run *run, double elapsed_ms, enum window_edge edge)
{
    struct usage *usage = &run->usage;
    for (size_t i = 0; i < usage->use_count; i++)
        for (size_t gauge = 0; gauge < USE_GAUGES; gauge++)
            gauge_mark(&usage->uses[i].gauges[gauge], elapsed_ms, edge);
    for (size_t i = 0; usage->devices && i < run->prepared->size->devices; i++)
        gauge_mark(&usage->devices[i], elapsed_ms, edge);
}

void usage_finish(struct run *run)
{
    if (!run->usage.overcommits && !run->settings->mig_setup_ms)
        return;
    for (size_t id = 0; id < run->id_count; id++) {
        const struct slot *running_id = &run->slots[id];
        if (!running_id->running.booking)
            continue;
        size_t count = 0;
        const struct ps_hold *holds = ps_booking_holds(running_id->running.booking, &count);
        close_account(run, running_id, holds, count);
    }
}

void usage_release(struct usage *usage)
{
    free(usage->uses);
    free(usage->use_numbers);
    free(usage->tenants);
    free(usage->last_overcommit);
    free(usage->devices);
    *usage = (struct usage){0};
}
