/* sched/backfill: in order of priority, each job starts now if that delays no reservation, and else
 * gets a reservation of its own. Reservations last for one cycle. */
#include "replay/queues/slurm/controller.h"

/* Counts the job against the bf_max_job_... caps, unless one of them is reached. */
static bool is_within_caps(struct controller *controller, struct keys *groups,
                           struct id_list *counts, const struct entry *entry)
{
    const struct slurm_backfill_cycle *config = &controller_config(controller)->backfill;
    const struct profile *profile = &controller->site.profiles[entry->profile];
    bool has_user = profile->user != SLURM_NONE;
    const struct {
        uint32_t most, first, second;
    } caps[] = {{config->max_job_part, profile->partition, 0},
                {config->max_job_assoc, profile->association, 0},
                {has_user ? config->max_job_user : 0, profile->user, 0},
                {has_user ? config->max_job_user_part : 0, profile->user, profile->partition}};
    uint32_t ids[COUNT_OF(caps)];
    for (uint32_t i = 0; i < COUNT_OF(caps); i++) {
        if (!caps[i].most)
            continue;
        const uint32_t key[] = {i, caps[i].first, caps[i].second};
        ids[i] = keys_add(groups, key, sizeof key);
        EXTEND_TO(counts->items, counts->count, counts->capacity, ids[i]);
        if (counts->items[ids[i]] >= caps[i].most)
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(caps); i++)
        if (caps[i].most)
            counts->items[ids[i]]++;
    return true;
}

static void list_candidates(struct controller *controller)
{
    struct job_queue *queue = &controller->queue;
    struct id_list *candidates = &controller->candidates, counts = {0};
    uint32_t most = controller_config(controller)->backfill.max_job_test, id = NO_ENTRY;
    SCOPED(keys) groups = {0};
    candidates->count = 0;
    while ((!most || candidates->count < most) && (id = job_queue_next(queue)) != NO_ENTRY) {
        if (is_within_caps(controller, &groups, &counts, &queue->entries[id]))
            id_list_add(candidates, id);
        else
            job_queue_skip_alike(queue);
    }
    job_queue_end_walk(queue);
    run_count_steps(controller->run, candidates->count);
    free(counts.items);
}

static bool is_waiting(const struct controller *controller, const struct entry *entry)
{
    return entry->job != JOB_NONE && !job_queue_is_held(&controller->queue, entry);
}

/* The first candidate from `at` on that could start, with the reservations made so far. */
static size_t next_that_could_start(struct controller *controller, size_t at,
                                    struct node_filter filter)
{
    for (; at < controller->candidates.count; at++) {
        const struct entry *entry = &controller->queue.entries[controller->candidates.items[at]];
        if (is_waiting(controller, entry) &&
            (may_preempt(controller, entry->profile) ||
             selection_fits(&controller->selection, &entry->demand, filter)))
            break;
    }
    return at;
}

/* Says whether the job got a reservation. */
static bool reserve(struct controller *controller, const struct entry *entry)
{
    const struct site *site = &controller->site;
    const struct slurm_backfill_cycle *config = &site->config.backfill;
    uint32_t *made = &controller->tallies[site->profiles[entry->profile].partition];
    if (site_qos(site, entry->profile)->no_reserve || lacks_reservation_rights(controller, entry) ||
        (config->job_part_count_reserve && *made >= config->job_part_count_reserve))
        return false;
    int64_t start_ms = will_run_ms(&controller->will_run, &entry->demand,
                                   run_now(controller->run) + config->window_ms);
    if (start_ms == TIME_ENDLESS)
        return false;
    int64_t step_ms = MAX(config->resolution_ms, 1), begin_ms = floor_to(start_ms, step_ms);
    int64_t end_ms = floor_to(start_ms + entry->demand.limit_ms, step_ms);
    calendars_reserve(&controller->calendars, &controller->selection.chosen,
                      (struct interval){begin_ms, MAX(end_ms, begin_ms + step_ms)});
    ++*made;
    return true;
}

/* A reservation matters only to the jobs behind it that could start now. So the pass ends as soon
 * as there is none, which saves most of its work and changes nothing. */
void backfill_pass(struct controller *controller)
{
    const struct slurm_backfill_cycle *config = &controller_config(controller)->backfill;
    const struct id_list *candidates = &controller->candidates;
    struct node_filter filter = {controller->occupancy.open, &controller->calendars};
    SCOPED(keys) reserved = {0};
    list_candidates(controller);
    calendars_clear(&controller->calendars);
    memset(controller->tallies, 0, controller->site.partition_count * sizeof *controller->tallies);
    uint32_t started = 0;
    for (size_t at = 0, next = 0; at < candidates->count && !run_halted(controller->run); at++) {
        next = next_that_could_start(controller, MAX(next, at), filter);
        if (next == candidates->count)
            break;
        const struct entry *entry = &controller->queue.entries[candidates->items[at]];
        if (!is_waiting(controller, entry))
            continue;
        enum start start = at == next ? start_job(controller, entry, filter) : START_NO_ROOM;
        calendars_follow_occupancy(&controller->calendars);
        if (start >= START_DONE && ++started == config->max_job_start)
            break;
        if (start != START_NO_ROOM || start_passes_queue_limit(controller->run, entry->job))
            continue;
        bool once = config->one_reservation_per_job;
        if ((!once || keys_find(&reserved, &entry->job, sizeof entry->job) == KEY_NONE) &&
            reserve(controller, entry) && once)
            keys_add(&reserved, &entry->job, sizeof entry->job);
    }
}
