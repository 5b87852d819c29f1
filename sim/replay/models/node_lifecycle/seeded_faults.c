/* Failures and repairs at exponential gaps, of each node or of each domain of --fault-domain. */
#include "model/gangs/failure_domains.h"
#include "replay/models/node_lifecycle/lifecycle.h"

static void fail_node(void *state, uint32_t node);
static void repair_node(void *state, uint32_t node);

/* Failures alone never keep a run going, and repairs do so only while jobs wait. */
static void draw_next(struct seeded_faults *seeded, uint32_t node, enum status_event kind)
{
    struct run *run = seeded->lifecycle->run;
    const struct settings *settings = run_settings(run);
    double mean_ms = (double)(kind == FAIL ? settings->mean_up_ms : settings->mean_repair_ms);
    double gap_ms = ceil(-log(1 - random_unit(&seeded->streams[node])) * mean_ms);
    run_set_timer(run, run_now(run) + (int64_t)gap_ms,
                  (struct timer){kind == FAIL ? fail_node : repair_node, seeded, node, EVENT_NODE,
                                 kind == FAIL ? HOLDS_NEVER : HOLDS_WHILE_JOBS_WAIT});
}

static uint32_t next_in_domain(const struct seeded_faults *seeded, uint32_t node)
{
    return seeded->next_in_domain ? seeded->next_in_domain[node] : KEY_NONE;
}

static void fail_node(void *state, uint32_t node)
{
    struct seeded_faults *seeded = state;
    struct run *run = seeded->lifecycle->run;
    if (!run_is_busy(run)) {
        APPEND(seeded->missed, seeded->missed_count, seeded->missed_capacity, node);
        return;
    }
    bool struck = false;
    for (uint32_t each = node; each != KEY_NONE; each = next_in_domain(seeded, each)) {
        if (run_node_is_absent(run, each))
            continue;
        lifecycle_apply(seeded->lifecycle, (struct status_change){run_now(run), each, FAIL});
        struck = true;
    }
    draw_next(seeded, node, struck ? REPAIR : FAIL);
}

/* The exponential distribution has no memory, so a missed failure can be drawn again. */
static void redraw_missed(void *state, uint32_t node UNUSED)
{
    struct seeded_faults *seeded = state;
    while (seeded->missed_count)
        draw_next(seeded, seeded->missed[--seeded->missed_count], FAIL);
}

static void repair_node(void *state, uint32_t node)
{
    struct seeded_faults *seeded = state;
    redraw_missed(seeded, node);
    for (uint32_t each = node; each != KEY_NONE; each = next_in_domain(seeded, each))
        if (seeded->lifecycle->nodes[each].failed)
            lifecycle_apply(seeded->lifecycle,
                            (struct status_change){run_now(seeded->lifecycle->run), each, REPAIR});
    draw_next(seeded, node, FAIL);
}

/* Links the nodes of each domain, and marks those that are not the first of theirs. */
static void link_domains(struct seeded_faults *seeded, bool *follows)
{
    struct run *run = seeded->lifecycle->run;
    const struct cluster *cluster = run_inputs(run)->cluster;
    const char *level = run_settings(run)->fault_domain;
    SCOPED(failure_domains) domains = {0};
    failure_domains_init(&domains, &run_view(run)->prepared->topology, cluster, level);
    FREED uint32_t *last = allocate(domains.names.count, sizeof *last); /* counted from 1 */
    seeded->next_in_domain = allocate(cluster->count, sizeof(uint32_t));
    for (uint32_t node = 0; node < cluster->count; node++) {
        uint32_t *before = &last[domains.of_node[node]];
        seeded->next_in_domain[node] = KEY_NONE;
        if (*before)
            seeded->next_in_domain[*before - 1] = node;
        follows[node] = *before != 0;
        *before = node + 1;
    }
    if (domains.labelled < cluster->count)
        notices_add(&run_result(run)->notices, "UnlabelledNodes",
                    "%zu of the %zu nodes lack the level '%.80s' of --fault-domain, so they fail "
                    "by themselves",
                    cluster->count - domains.labelled, cluster->count, level);
}

bool seeded_faults_begin(struct seeded_faults *seeded, struct node_lifecycle *lifecycle,
                         struct error *err)
{
    static const struct listener listener = {.presence_changed = redraw_missed};
    const struct run_view *view = run_view(lifecycle->run);
    const struct settings *settings = view->settings;
    uint32_t count = view->prepared->size->nodes;
    int64_t last_ms = MAX(view->latest_ms, view->arrivals.last_ms);
    double span_ms = (double)(last_ms - view->arrivals.first_ms + view->prepared->longest_ms);
    if (span_ms / (double)(settings->mean_up_ms + settings->mean_repair_ms) * count > MAX_JOBS)
        return fail(err,
                    "these failure and repair times would give more than %d faults; check their "
                    "units",
                    MAX_JOBS);
    *seeded = (struct seeded_faults){.lifecycle = lifecycle,
                                     .streams = allocate(count, sizeof *seeded->streams)};
    run_listen(lifecycle->run, &listener, seeded);
    FREED bool *follows = allocate(count, sizeof *follows);
    if (settings->fault_domain)
        link_domains(seeded, follows);
    struct random seeds = random_stream(settings->seed, "faults");
    for (uint32_t node = 0; node < count; node++) {
        seeded->streams[node].state = random_next(&seeds);
        if (!follows[node])
            draw_next(seeded, node, FAIL);
    }
    return true;
}

void seeded_faults_release(struct seeded_faults *seeded)
{
    FREE_ALL(seeded->streams, seeded->next_in_domain, seeded->missed);
}
