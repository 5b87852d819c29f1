/* What the inputs say of the nodes: their first states, joins, retirements and events. */
#include "replay/models/node_lifecycle/event_nodes.h"
#include "replay/models/node_lifecycle/lifecycle.h"

enum { SNAPSHOT_LEAD_MS = 1000 };

/* When a time of the inputs comes in the run; TIME_ENDLESS if never. A snapshot has no clock, so it
 * takes that of the dates, and its jobs get a moment in which to be placed. */
static int64_t time_in_run(const struct given_changes *given, int64_t time_ms)
{
    if (given->first_date_ms == TIME_NONE || time_ms < given->first_date_ms)
        return time_ms;
    if (!given->period.is_snapshot)
        return TIME_ENDLESS;
    return run_now(given->lifecycle->run) + SNAPSHOT_LEAD_MS + time_ms - given->first_date_ms;
}

static void compare_clocks(struct given_changes *given)
{
    struct run *run = given->lifecycle->run;
    const struct run_inputs *inputs = run_inputs(run);
    const struct arrivals *arrivals = &run_view(run)->arrivals;
    given->first_date_ms = TIME_NONE;
    if (!arrivals->timed || !has_node_times(inputs->cluster, inputs->events))
        return;
    int64_t stretch_ms = arrivals->last_ms - run_view(run)->prepared->last_arrival_ms;
    given->period = job_period_of(inputs->workload);
    given->period.last_ms += MAX(stretch_ms, 0);
    given->first_date_ms = first_off_clock(given->period, inputs->cluster, inputs->events);
    note_clocks(given->period, inputs->cluster, inputs->events, &run_result(run)->notices);
    if (stretch_ms)
        notices_add(&run_result(run)->notices, CLOCKS_DIFFER,
                    "--load or --gap-scale moves the arrivals, but not the events or joins, which "
                    "therefore meet other jobs than on the files' clock");
}

/* `nodes` keeps what the name stands for, for the next event that has it. */
static bool add_for_domain(struct given_changes *given, const struct node_event *event,
                           struct status_change change, struct id_list *nodes, struct error *err)
{
    const struct run *run = given->lifecycle->run;
    struct origin origin = {run_inputs(run)->events->source.path, event->line};
    if (!nodes->count && !find_event_domain(run, event, nodes, err))
        return false;
    if (given->count + nodes->count > MAX_EVENTS)
        return fail_at(err, origin, NULL,
                       "with one for each node of a domain, there are more than %d events; use a "
                       "shorter period",
                       MAX_EVENTS);
    for (size_t i = 0; i < nodes->count; i++) {
        change.node = nodes->items[i];
        APPEND(given->items, given->count, given->capacity, change);
    }
    return true;
}

bool given_changes_add_events(struct given_changes *given, struct error *err)
{
    static const enum status_event kinds[2][4] = {
        {[CHANGE_DOWN] = GO_DOWN,
         [CHANGE_UP] = COME_UP,
         [CHANGE_DRAIN] = DRAIN,
         [CHANGE_EVICT] = EVICT},
        {[CHANGE_DOWN] = BEGIN_FAULT, [CHANGE_UP] = END_FAULT, [CHANGE_DRAIN] = DRAIN}};
    const struct run *run = given->lifecycle->run;
    const struct node_events *events = run_inputs(run)->events;
    FREED uint32_t *ours = allocate(events->nodes.count, sizeof *ours);
    given->nodes_drawn = match_event_nodes(run, ours);

    bool fine = true;
    FREED struct id_list *domains = allocate(events->nodes.count, sizeof *domains);
    for (size_t i = 0; fine && i < events->count; i++) {
        const struct node_event *event = &events->events[i];
        struct status_change change = {events->foreign ? event->time_ms + run_now(run)
                                                       : time_in_run(given, event->time_ms),
                                       ours[event->node], kinds[events->foreign][event->change]};
        given->early_events += change.time_ms < run_now(run);
        if (change.node != KEY_NONE)
            APPEND(given->items, given->count, given->capacity, change);
        else if (!events->foreign)
            fine = add_for_domain(given, event, change, &domains[event->node], err);
    }
    for (size_t i = 0; i < events->nodes.count; i++)
        free(domains[i].items);
    return fine;
}

static void apply_given(void *state, uint32_t index)
{
    struct given_changes *given = state;
    lifecycle_apply(given->lifecycle, given->items[index]);
}

static void evict_given(void *state, uint32_t index)
{
    struct given_changes *given = state;
    uint32_t node = given->items[index].node;
    if (given->lifecycle->nodes[node].drained)
        run_drain_jobs(given->lifecycle->run, node);
}

/* Those before the first arrival share one instant, so they must be set in order of time. */
void given_changes_set_timers(struct given_changes *given)
{
    struct run *run = given->lifecycle->run;
    int64_t now_ms = run_now(run);
    FREED int64_t *times = allocate(given->count, sizeof *times);
    for (size_t i = 0; i < given->count; i++)
        times[i] = given->items[i].time_ms;
    FREED uint32_t *order = sorted_order(times, given->count);
    for (uint32_t i = 0; i < given->count; i++) {
        uint32_t index = order ? order[i] : i;
        int64_t time_ms = given->items[index].time_ms;
        bool early = time_ms < now_ms;
        if (time_ms == TIME_ENDLESS)
            break;
        /* A run does not go on until its nodes are old. */
        enum timer_hold holds = given->items[index].kind == RETIRE ? HOLDS_NEVER : HOLDS_ALWAYS;
        run_set_timer(run, early ? now_ms : time_ms,
                      (struct timer){apply_given, given, index,
                                     early ? EVENT_INITIAL_STATE : EVENT_NODE, holds});
        /* Apart from the cordon, as one before the run must wait for the jobs to be in place. */
        if (given->items[index].kind == EVICT)
            run_set_timer(run, early ? now_ms : time_ms,
                          (struct timer){evict_given, given, index, EVENT_NODE, holds});
    }
}

static void set_first_states(struct given_changes *given)
{
    struct run *run = given->lifecycle->run;
    const struct cluster *cluster = run_inputs(run)->cluster;
    bool dated = false;
    for (uint32_t id = 0; id < cluster->count; id++)
        dated |= cluster->facts[id].joins_later;
    dated = dated && run_has_clock_for(run, "the dates at which nodes join");
    for (uint32_t id = 0; id < cluster->count; id++) {
        const struct node_facts *facts = &cluster->facts[id];
        bool joins = dated && facts->joins_later && facts->joins_ms > run_now(run);
        if (facts->state == NODE_UP && !joins)
            continue;
        lifecycle_begin_node(given->lifecycle, id,
                             (struct node_status){.down = facts->state == NODE_DOWN,
                                                  .drained = facts->state == NODE_CORDONED,
                                                  .absent = joins});
        given->closed_at_first += !joins;
        if (joins)
            APPEND(given->items, given->count, given->capacity,
                   (struct status_change){time_in_run(given, facts->joins_ms), id, JOIN});
    }
}

static void add_retirements(struct given_changes *given)
{
    struct run *run = given->lifecycle->run;
    const struct cluster *cluster = run_inputs(run)->cluster;
    size_t before = given->count;
    for (uint32_t id = 0; id < cluster->count; id++) {
        if (!cluster->facts[id].retires)
            continue;
        if (given->count == before && !run_has_clock_for(run, "the dates at which nodes retire"))
            return;
        APPEND(
            given->items, given->count, given->capacity,
            (struct status_change){time_in_run(given, cluster->facts[id].retires_ms), id, RETIRE});
        run_track_node_jobs(run);
    }
}

void given_changes_init(struct given_changes *given, struct node_lifecycle *lifecycle)
{
    *given = (struct given_changes){.lifecycle = lifecycle};
    compare_clocks(given);
    set_first_states(given);
    add_retirements(given);
}

void given_changes_notices(const struct given_changes *given, struct notices *notices)
{
    const struct node_events *events = run_inputs(given->lifecycle->run)->events;
    size_t nodes = run_inputs(given->lifecycle->run)->cluster->count;
    if (given->closed_at_first)
        notices_add(notices, "NodesOffline",
                    "%zu of the %zu nodes are cordoned or down when the run begins; their GPUs "
                    "count as capacity, and as offline while free",
                    given->closed_at_first, nodes);
    if (given->nodes_drawn)
        notices_add(notices, "FaultTrace",
                    "the %zu nodes with faults in the trace stand for %zu of the cluster's %zu, "
                    "drawn by the seed%s; its clock starts at the first arrival",
                    events->nodes.count, MIN(nodes, events->nodes.count), nodes,
                    nodes < events->nodes.count ? ", and the faults of the others are left out"
                                                : "");
    if (given->early_events)
        notices_add(notices, "EarlyEvents",
                    "%zu of the %zu events come before the first arrival, and only set the state "
                    "in which the run begins",
                    given->early_events, events->count);
}

void given_changes_release(struct given_changes *given)
{
    free(given->items);
}
