#include "base/limits.h"
#include "base/random.h"
#include "replay/core/run.h"

#include <math.h>
#include <stdlib.h>

struct node_status {
    struct random random; /* its own, so that every policy meets the same faults */
    uint32_t faults;      /* of a fault trace, begun and not ended */
    bool down, failed, drained, absent;
};

enum change_kind { GO_DOWN, COME_UP, DRAIN, JOIN, BEGIN_FAULT, END_FAULT, FAIL, REPAIR };

struct status_change {
    int64_t time_ms;
    uint32_t node;
    enum change_kind kind;
};

static bool is_down(const struct node_status *node)
{
    return !node->absent && (node->down || node->failed || node->faults);
}

static bool is_open(const struct node_status *node)
{
    return !node->absent && !node->drained && !is_down(node);
}

bool outages_node_runs(const struct node_lifecycle *outages, uint32_t node)
{
    return !outages->nodes || (!outages->nodes[node].absent && !is_down(&outages->nodes[node]));
}

static void change_status(struct node_status *node, enum change_kind kind)
{
    switch (kind) {
    case GO_DOWN:
        node->down = true;
        break;
    case COME_UP:
        node->down = node->drained = false;
        break;
    case DRAIN:
        node->drained = true;
        break;
    case JOIN:
        node->absent = false;
        break;
    case BEGIN_FAULT:
        node->faults++;
        break;
    case END_FAULT:
        node->faults -= node->faults > 0;
        break;
    case FAIL:
    case REPAIR:
        node->failed = kind == FAIL;
        break;
    }
}

static void apply(struct run *run, uint32_t id, enum change_kind kind)
{
    struct node_lifecycle *outages = &run->outages;
    struct node_status *node = &outages->nodes[id];
    bool was_down = is_down(node), was_open = is_open(node);
    change_status(node, kind);
    outages->faults += !node->absent && (kind == GO_DOWN || kind == BEGIN_FAULT || kind == FAIL);
    gauge_add(&outages->nodes_down, run->elapsed_ms, is_down(node) - was_down);
    if (is_open(node) != was_open) {
        ps_set_open(run->cluster, id, !was_open);
        outages->changes++;
        run->changes++;
        if (!was_open)
            run_mark_freed(run, id);
    }
    if (is_down(node) && run->node_jobs)
        run_evict_node(run, id);
}

static void schedule(struct run *run, struct heap *heap, uint32_t node, int64_t mean_ms)
{
    double gap_ms = ceil(-log(1 - random_unit(&run->outages.nodes[node].random)) * (double)mean_ms);
    uint64_t time = (uint64_t)(run->now_ms - run->arrivals.first_ms) + (uint64_t)gap_ms;
    heap_push(heap, (struct heap_item){.key = time, .id = node});
}

static int64_t first_ms(const struct run *run, const struct heap *heap)
{
    return heap->count ? run->arrivals.first_ms + (int64_t)heap->items[0].key : TIME_ENDLESS;
}

void outages_apply(struct run *run)
{
    struct node_lifecycle *outages = &run->outages;
    for (; outages->given_next < outages->given_count; outages->given_next++) {
        const struct status_change *change = &outages->given[outages->given_next];
        if (change->time_ms > run->now_ms)
            break;
        apply(run, change->node, change->kind);
    }
    while (first_ms(run, &outages->failures) <= run->now_ms) {
        /* One that fell due while only repairs counted is drawn again: the law has no memory. */
        bool missed = first_ms(run, &outages->failures) < run->now_ms;
        uint32_t node = heap_pop(&outages->failures).id;
        if (missed) {
            schedule(run, &outages->failures, node, run->settings->mean_up_ms);
        } else {
            apply(run, node, FAIL);
            schedule(run, &outages->repairs, node, run->settings->mean_repair_ms);
        }
    }
    while (first_ms(run, &outages->repairs) <= run->now_ms) {
        uint32_t node = heap_pop(&outages->repairs).id;
        apply(run, node, REPAIR);
        schedule(run, &outages->failures, node, run->settings->mean_up_ms);
    }
}

int64_t outages_next_ms(const struct run *run, bool busy)
{
    const struct node_lifecycle *outages = &run->outages;
    bool more_given = outages->given_next < outages->given_count;
    int64_t next_ms = more_given ? outages->given[outages->given_next].time_ms : TIME_ENDLESS;
    busy |= more_given;
    if (busy && first_ms(run, &outages->failures) < next_ms)
        next_ms = first_ms(run, &outages->failures);
    if ((busy || run->waiting) && first_ms(run, &outages->repairs) < next_ms)
        next_ms = first_ms(run, &outages->repairs);
    return next_ms;
}

int64_t outages_last_given_ms(const struct node_lifecycle *outages)
{
    return outages->given_count ? outages->given[outages->given_count - 1].time_ms : INT64_MIN;
}

/* A trace's nodes stand for different nodes of ours, drawn by the seed. */
static void draw_nodes(struct run *run, uint32_t *ours)
{
    const struct node_events *events = run->prepared->inputs.events;
    uint32_t count = run->prepared->size->nodes;
    uint32_t *left = allocate(count, sizeof *left);
    for (uint32_t i = 0; i < count; i++)
        left[i] = i;
    struct random random = random_stream(run->settings->seed, "fault trace");
    for (uint32_t i = 0; i < events->nodes.count; i++) {
        ours[i] = KEY_NONE;
        if (i < count) {
            uint32_t pick = random_below(&random, count - i);
            ours[i] = left[pick];
            left[pick] = left[count - i - 1];
        }
    }
    free(left);
    notices_add(
        &run->result->notices, "FaultTrace",
        "the %zu nodes with faults in the trace stand for %zu of the cluster's %u, drawn by "
        "the seed%s; its clock starts at the first arrival",
        events->nodes.count, count < events->nodes.count ? count : events->nodes.count, count,
        count < events->nodes.count ? ", and the faults of the others are left out" : "");
}

static bool unknown_node(struct run *run, const struct node_event *event)
{
    const struct node_events *events = run->prepared->inputs.events;
    const struct keys *names = &run->prepared->inputs.cluster->names;
    struct suggestion suggestion = {.typed = events->nodes.items[event->node]};
    for (size_t i = 0; i < names->count; i++)
        suggestion_offer(&suggestion, names->items[i]);
    return fail_at(run->err, (struct origin){.file = events->source.path, .line = event->line},
                   "node", "the cluster has no node \"%s\"; use one of its names, such as \"%s\"",
                   suggestion.typed,
                   suggestion.best ? suggestion.best
                   : names->count  ? names->items[0]
                                   : "");
}

static bool add_events(struct run *run, const struct node_events *events)
{
    static const enum change_kind kinds[2][3] = {
        {[CHANGE_DOWN] = GO_DOWN, [CHANGE_UP] = COME_UP, [CHANGE_DRAIN] = DRAIN},
        {[CHANGE_DOWN] = BEGIN_FAULT, [CHANGE_UP] = END_FAULT, [CHANGE_DRAIN] = DRAIN}};
    struct node_lifecycle *outages = &run->outages;
    uint32_t *ours = allocate(events->nodes.count, sizeof *ours);
    bool all_known = true, fine = true;
    for (size_t i = 0; i < events->nodes.count; i++) {
        ours[i] = keys_find_text(&run->prepared->inputs.cluster->names, events->nodes.items[i]);
        all_known &= ours[i] != KEY_NONE;
    }
    if (events->foreign && !all_known)
        draw_nodes(run, ours);

    size_t early = 0;
    for (size_t i = 0; fine && i < events->count; i++) {
        const struct node_event *event = &events->events[i];
        struct status_change change = {.time_ms = event->time_ms,
                                       .node = ours[event->node],
                                       .kind = kinds[events->foreign][event->change]};
        change.time_ms += events->foreign ? run->arrivals.first_ms : 0;
        early += change.time_ms < run->arrivals.first_ms;
        if (change.node != KEY_NONE)
            APPEND(outages->given, outages->given_count, outages->given_capacity, change);
        else if (!events->foreign)
            fine = unknown_node(run, event);
    }
    if (early)
        notices_add(&run->result->notices, "EarlyEvents",
                    "%zu of the %zu events come before the first arrival, and only set the state "
                    "in which the run begins",
                    early, events->count);
    free(ours);
    return fine;
}

static void sort_given(struct node_lifecycle *outages)
{
    size_t count = outages->given_count;
    int64_t *keys = allocate(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = outages->given[i].time_ms;
    uint32_t *order = sorted_order(keys, count);
    struct status_change *unsorted = duplicate(outages->given, count, sizeof *unsorted);
    for (size_t i = 0; order && i < count; i++)
        outages->given[i] = unsorted[order[i]];
    free(unsorted);
    free(order);
    free(keys);
}

static bool seed_faults(struct run *run)
{
    const struct settings *settings = run->settings;
    uint32_t count = run->prepared->size->nodes;
    int64_t last_ms = outages_last_given_ms(&run->outages);
    last_ms = last_ms > run->arrivals.last_ms ? last_ms : run->arrivals.last_ms;
    double span_ms = (double)(last_ms - run->arrivals.first_ms + run->prepared->longest_ms);
    if (span_ms / (double)(settings->mean_up_ms + settings->mean_repair_ms) * count > MAX_JOBS)
        return fail(run->err,
                    "these failure and repair times would give more than %d faults; check their "
                    "units",
                    MAX_JOBS);
    struct random seeds = random_stream(settings->seed, "faults");
    for (uint32_t node = 0; node < count; node++) {
        run->outages.nodes[node].random.state = random_next(&seeds);
        schedule(run, &run->outages.failures, node, settings->mean_up_ms);
    }
    return true;
}

static void set_first_states(struct run *run)
{
    struct node_lifecycle *outages = &run->outages;
    const struct cluster *cluster = run->prepared->inputs.cluster;
    size_t closed = 0;
    for (uint32_t id = 0; id < cluster->count; id++) {
        const struct node_facts *facts = &cluster->facts[id];
        bool joins = facts->joins_later && run->arrivals.timed && facts->joins_ms > run->now_ms;
        if (facts->state == NODE_UP && !joins)
            continue;
        if (!outages->nodes)
            outages->nodes = allocate(cluster->count, sizeof *outages->nodes);
        outages->nodes[id] = (struct node_status){.down = facts->state == NODE_DOWN,
                                                  .drained = facts->state == NODE_CORDONED,
                                                  .absent = joins};
        ps_set_open(run->cluster, id, false);
        gauge_add(&outages->nodes_down, run->elapsed_ms, is_down(&outages->nodes[id]));
        closed += !joins;
        if (joins)
            APPEND(outages->given, outages->given_count, outages->given_capacity,
                   (struct status_change){.time_ms = facts->joins_ms, .node = id, .kind = JOIN});
    }
    if (closed)
        notices_add(&run->result->notices, "NodesOffline",
                    "%zu of the %zu nodes are cordoned or down when the run begins; their GPUs "
                    "count as capacity, and as offline while free",
                    closed, cluster->count);
}

bool outages_init(struct run *run)
{
    struct node_lifecycle *outages = &run->outages;
    const struct node_events *events = run->prepared->inputs.events;
    set_first_states(run);
    bool has_events = events && events->count, seeded = run->settings->mean_up_ms > 0;
    if (!run->arrivals.timed)
        return true;
    outages->can_evict = has_events || seeded;
    if (outages->can_evict && !outages->nodes)
        outages->nodes = allocate(run->prepared->size->nodes, sizeof *outages->nodes);
    if (has_events && !add_events(run, events))
        return false;
    sort_given(outages);
    for (; outages->given_next < outages->given_count; outages->given_next++) {
        const struct status_change *change = &outages->given[outages->given_next];
        if (change->time_ms >= run->now_ms)
            break;
        apply(run, change->node, change->kind);
    }
    outages->faults = 0;
    return !seeded || seed_faults(run);
}

void outages_release(struct node_lifecycle *outages)
{
    free(outages->nodes);
    free(outages->given);
    heap_release(&outages->failures);
    heap_release(&outages->repairs);
    *outages = (struct node_lifecycle){0};
}
