/* The built-in rescheduler. It first starts the waiting jobs that moves can make room for. It then
 * empties nodes and devices wherever that frees more fragmented GPU time than the moves cost. */
#include "base/containers/id_list.h"
#include "replay/queues/rescheduling/rescheduling.h"

enum { MAX_SHAPES = 32 };
#define LEAST_GAIN (0.1 * (double)PS_GPU)

struct node_waste {
    double share;        /* that the workload's next job could not use */
    uint64_t counted_in; /* a trial */
    bool stale;
};

struct defragmenter {
    struct scheduler *scheduler;
    struct run *run;
    struct migration_plan plan;
    struct gpu_shape shapes[MAX_SHAPES];
    size_t shape_count;
    struct node_waste *nodes;
    struct id_list stale;
    uint64_t trials;
    int64_t busy_until_ms; /* some job cannot move before it has worked */
};

/* Of a longer list, those at even steps of its weight. */
static void pick_shapes(struct defragmenter *own)
{
    const struct prepared_inputs *prepared = run_view(own->run)->prepared;
    const struct gpu_shape *shape = prepared->gpu_shapes;
    own->shape_count = MIN(prepared->gpu_shape_count, MAX_SHAPES);
    for (size_t i = 0; i < own->shape_count; i++) {
        if (prepared->gpu_shape_count <= MAX_SHAPES) {
            own->shapes[i] = shape[i];
            continue;
        }
        while (shape->cumulative < ((double)i + 0.5) / MAX_SHAPES)
            shape++;
        own->shapes[i] = (struct gpu_shape){.request = shape->request, .weight = 1.0 / MAX_SHAPES};
    }
}

static double measure(const struct defragmenter *own, uint32_t node)
{
    double share = 0;
    const struct ps_cluster *cluster = run_cluster(own->run);
    for (size_t i = 0; ps_cluster_node(cluster, node)->free_share && i < own->shape_count; i++) {
        int64_t waste[PS_WASTE_KINDS] = {0};
        ps_node_waste(cluster, node, &own->shapes[i].request, waste);
        for (size_t kind = 0; kind < PS_WASTE_KINDS; kind++)
            share += own->shapes[i].weight * (double)waste[kind];
    }
    return share;
}

static void measure_stale_nodes(struct defragmenter *own)
{
    while (own->stale.count) {
        uint32_t node = own->stale.items[--own->stale.count];
        own->nodes[node] = (struct node_waste){.share = measure(own, node)};
    }
}

/* By how much the waste has fallen on the booking's nodes that this trial has yet to count. */
static double gain_on(struct defragmenter *own, const struct ps_booking *booking)
{
    double gain = 0;
    size_t count = 0;
    for (const struct ps_hold *holds = ps_booking_holds(booking, &count); count--;) {
        struct node_waste *node = &own->nodes[holds[count].node];
        if (node->counted_in != own->trials)
            gain += node->share - measure(own, holds[count].node);
        node->counted_in = own->trials;
    }
    return gain;
}

/* A gain is counted on for one round. */
static bool pays(struct defragmenter *own)
{
    const struct settings *settings = run_settings(own->run);
    double gain = 0, moved = 0;
    own->trials++;
    for (const struct migration *move = own->plan.moves; move < own->plan.moves + own->plan.count;
         move++) {
        gain += gain_on(own, run_running(own->run, move->running_id)->booking) +
                gain_on(own, move->booking);
        moved += (double)share_of_booking(move->booking);
    }
    return gain >= LEAST_GAIN &&
           gain * (double)settings->rescheduling.every_ms > moved * (double)settings->move_cost_ms;
}

enum { ALL_DEVICES = -1 };

/* Its first device on the node; or ALL_DEVICES if it has none there, or not the one asked for. */
static int device_held(const struct running_job *running, uint32_t node, int device)
{
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running->booking, &count);
    for (size_t i = 0; i < count; i++)
        if (holds[i].node == node && holds_device(&holds[i]) &&
            (device == ALL_DEVICES || holds[i].device == device))
            return holds[i].device;
    return ALL_DEVICES;
}

/* Moves every tenant of the device, or of all the node's devices, if that pays. */
static bool try_to_empty(struct defragmenter *own, uint32_t node, int device)
{
    struct run *run = own->run;
    struct migration_plan *plan = &own->plan;
    size_t count = 0;
    const uint32_t *ids = run_node_jobs(run, node, &count);
    run_count_steps(run, count);
    bool can = true;
    for (size_t i = 0; can && i < count; i++) {
        const struct running_job *running = run_running(run, ids[i]);
        if (device_held(running, node, device) == ALL_DEVICES)
            continue;
        /* A job on several devices has its turn at the first. */
        can = (device == ALL_DEVICES || device_held(running, node, ALL_DEVICES) == device) &&
              may_move_alone(run, ids[i]);
        if (can)
            plan_lift(plan, ids[i]);
    }
    if (can && plan->count) {
        struct ps_node_set others = {.nodes = &node, .count = 1, .excluded = true};
        plan_sort(plan, 0);
        if (plan_place_no_worse(plan, 0, device == ALL_DEVICES ? &others : NULL) && pays(own)) {
            plan_carry_out(plan);
            measure_stale_nodes(own);
            return true;
        }
    }
    plan_undo(plan, 0);
    return false;
}

/* The emptiest nodes come first, as they have least to move. */
static void compact(struct defragmenter *own)
{
    const struct ps_cluster *cluster = run_cluster(own->run);
    uint32_t count = ps_fleet_size(run_fleet(own->run))->nodes;
    SCOPED(heap) line = {0};
    measure_stale_nodes(own);
    for (uint32_t id = 0; id < count; id++) {
        const struct ps_node *node = ps_cluster_node(cluster, id);
        if (node->members && own->nodes[id].share >= LEAST_GAIN)
            heap_push(&line,
                      (struct heap_item){(uint64_t)(node->device_count * PS_GPU - node->free_share),
                                         id, 0});
    }
    while (line.count && !run_halted(own->run)) {
        uint32_t id = heap_pop(&line).id;
        const struct ps_node *node = ps_cluster_node(cluster, id);
        if (try_to_empty(own, id, ALL_DEVICES))
            continue;
        for (uint32_t device = 0; device < node->device_count; device++)
            if (node->device_free[device] < PS_GPU)
                try_to_empty(own, id, (int)device);
    }
}

/* A move could delay the job for which a queue is holding others back. */
static bool play_round(void *state)
{
    struct defragmenter *own = state;
    struct scheduler *scheduler = own->scheduler;
    if (scheduler->indexed)
        start_by_moves(scheduler, &own->plan);
    if (!scheduler->discipline->backfill->holds_back || !scheduler->indexed)
        compact(own);
    return own->busy_until_ms >= run_now(own->run);
}

static void node_changed(void *state, uint32_t node)
{
    struct defragmenter *own = state;
    if (!own->nodes[node].stale)
        id_list_add(&own->stale, node);
    own->nodes[node].stale = true;
}

static void stopped(void *state, const struct job_change *change)
{
    for (size_t i = 0; i < change->hold_count; i++)
        node_changed(state, change->holds[i].node);
}

static void started(void *state, const struct job_change *start)
{
    struct defragmenter *own = state;
    int64_t works_ms = run_now(own->run) + run_setup_ms(own->run, start->running_id);
    own->busy_until_ms = MAX(own->busy_until_ms, works_ms);
    stopped(state, start);
}

static void release(void *state)
{
    struct defragmenter *own = state;
    FREE_ALL(own->plan.moves, own->nodes, own->stale.items);
}

static void *create(struct scheduler *scheduler)
{
    static const struct listener listener = {
        .started = started, .stopped = stopped, .node_changed = node_changed};
    struct run *run = scheduler->run;
    uint32_t count = ps_fleet_size(run_fleet(run))->nodes;
    struct defragmenter *own = run_state(run, sizeof *own, release);
    *own = (struct defragmenter){.scheduler = scheduler,
                                 .run = run,
                                 .plan.run = run,
                                 .nodes = allocate(count, sizeof *own->nodes),
                                 .busy_until_ms = run_now(run)};
    pick_shapes(own);
    for (uint32_t node = 0; node < count; node++)
        node_changed(own, node);
    run_track_node_jobs(run);
    run_listen(run, &listener, own);
    return own;
}

const struct rescheduler rescheduler_defragment = {.create = create, .round = play_round};
