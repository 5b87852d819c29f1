/* Which nodes are in service, which jobs are on each, and which have just gained room. */
#include "replay/core/state.h"

enum node_state run_node_state(const struct run *run, uint32_t node)
{
    const uint8_t *models = run->nodes[node].models;
    return models[NODE_DOWN] ? NODE_DOWN : models[NODE_CORDONED] ? NODE_CORDONED : NODE_UP;
}

void run_begin_node(struct run *run, uint32_t node, enum node_state state)
{
    ensure(!run->view.jobs.count);
    run->nodes[node].models[state]++;
    ps_set_open(run->cluster, node, run_node_state(run, node) == NODE_UP);
}

void run_change_node(struct run *run, uint32_t node, enum node_state from, enum node_state to)
{
    uint8_t *models = run->nodes[node].models;
    enum node_state was = run_node_state(run, node);
    ensure(from == NODE_UP || models[from]);
    models[from]--;
    models[to]++;
    enum node_state state = run_node_state(run, node);

    run->wants_schedule = true;
    if ((state == NODE_UP) != (was == NODE_UP)) {
        ps_set_open(run->cluster, node, state == NODE_UP);
        run->view.node_changes++;
        run->view.revision++;
        if (state == NODE_UP)
            nodes_mark_freed(run, node);
        if (run->view.prepared->has_pod_rules)
            nodes_mark_unblocked(run, node);
    }
    if (state == was)
        return;
    NOTIFY(run, node_changed, node);
    if (state == NODE_DOWN)
        jobs_evict_from(run, node);
}

void run_set_absent(struct run *run, uint32_t node, bool absent)
{
    struct node_record *record = &run->nodes[node];
    ensure(absent || record->absences);
    record->absences = (uint8_t)(record->absences + (absent ? 1 : -1));
    ps_set_present(run->cluster, node, !record->absences);
    if (run->view.prepared->has_pod_rules)
        nodes_mark_unblocked(run, node);
    run_change_node(run, node, absent ? NODE_UP : NODE_DOWN, absent ? NODE_DOWN : NODE_UP);
    if (record->absences == absent)
        NOTIFY(run, presence_changed, node);
}

bool run_node_is_absent(const struct run *run, uint32_t node)
{
    return run->nodes[node].absences;
}

enum node_state run_node_state_if_present(const struct run *run, uint32_t node)
{
    const struct node_record *record = &run->nodes[node];
    return record->models[NODE_DOWN] > record->absences ? NODE_DOWN
           : record->models[NODE_CORDONED]              ? NODE_CORDONED
                                                        : NODE_UP;
}

void run_set_supplier(struct run *run, const struct supplier *supplier, void *state)
{
    ensure(!run->supplier && !run->view.jobs.count);
    run->supplier = supplier;
    run->supplier_state = state;
}

bool run_supply_job(struct run *run, uint32_t job)
{
    return run->supplier && run->supplier->supply_job(run->supplier_state, job);
}

bool run_supply_line(struct run *run, const struct waiting_line *line)
{
    return run->supplier && !run->view.halted &&
           run->supplier->supply_line(run->supplier_state, line);
}

void run_track_node_jobs(struct run *run)
{
    ensure(!run->view.jobs.count);
    if (!run->node_jobs)
        run->node_jobs = allocate(run->view.prepared->size->nodes, sizeof *run->node_jobs);
}

const uint32_t *run_node_jobs(const struct run *run, uint32_t node, size_t *count)
{
    ensure(run->node_jobs);
    *count = run->node_jobs[node].count;
    return run->node_jobs[node].running_ids;
}

void nodes_add_job(struct run *run, const struct job_change *start)
{
    for (size_t i = 0; i < start->hold_count; i++) {
        struct node_jobs *here = &run->node_jobs[start->holds[i].node];
        if (!here->count || here->running_ids[here->count - 1] != start->running_id)
            APPEND(here->running_ids, here->count, here->capacity, start->running_id);
    }
}

void nodes_remove_job(struct run *run, const struct job_change *stop)
{
    for (size_t i = 0; i < stop->hold_count; i++) {
        struct node_jobs *here = &run->node_jobs[stop->holds[i].node];
        for (size_t at = here->count; at-- > 0;) {
            if (here->running_ids[at] == stop->running_id) {
                here->running_ids[at] = here->running_ids[--here->count];
                break;
            }
        }
    }
}

void nodes_mark_freed(struct run *run, uint32_t node)
{
    if (room_is_wanted(run) && !run->nodes[node].is_freed) {
        run->nodes[node].is_freed = true;
        run->freed[run->freed_count++] = node;
    }
}

void run_revisit_node(struct run *run, uint32_t node)
{
    nodes_mark_freed(run, node);
    run->wants_schedule = true;
}

void nodes_mark_unblocked(struct run *run, uint32_t node)
{
    nodes_mark_freed(run, node);
    run->unblocked |= room_is_wanted(run);
    run->view.unblockings++;
}

bool run_is_unblocked(const struct run *run, const struct ps_request *member)
{
    return run->unblocked && ps_fleet_rules_bind(run_fleet(run), member);
}

const uint32_t *run_freed_nodes(const struct run *run, uint32_t *count)
{
    *count = run->freed_count;
    return run->freed;
}
