/* Putting a job back in place, with all its members and the other rows of its gang. */
#include "replay/core/gangs/parts.h"

static const char *named_node(const struct run *run, uint32_t job)
{
    return job_detail(run_inputs(run)->workload, run_job(run, job))->node;
}

/* Books members of one row on the node that it names. */
static struct ps_booking *book_on_named(struct run *run, uint32_t job, struct ps_gang gang)
{
    uint32_t node = admission_named_node(run, job), count = gang.count + gang.rest_count;
    if (node == KEY_NONE || count == 1)
        return admission_book_in_place(run, job, gang.member);
    FREED uint32_t *nodes = reallocate(NULL, count, sizeof *nodes);
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = node;
    gang.key = job;
    gang.member = request_in_place(run->view.prepared, gang.member, node);
    gang.rest.constraint = gang.rest_count ? gang.member.constraint : 0;
    return run_trial_on(run, &gang, nodes);
}

/* The row alone, under its own levels and its gang's. */
static struct ps_gang row_alone(const struct run *run, uint32_t job)
{
    struct ps_gang gang = run_gang_to_start(run, job);
    gang.key = PS_LAYOUT_KEY(run_row(run, job)->own_layout) | job;
    return gang;
}

/* The rows that name a node go first. The others come beside them if the gang has a level. */
static bool book_rows(struct run *run, uint32_t leader, struct ps_booking **rows)
{
    uint32_t count = run_row_count(run, leader);
    const struct ps_booking *named = NULL;
    for (uint32_t i = 0; i < count; i++) {
        rows[i] = book_on_named(run, leader + i, row_alone(run, leader + i));
        named = rows[i] ? rows[i] : named;
    }
    bool booked = named != NULL;
    for (uint32_t i = 0; booked && i < count; i++) {
        struct ps_gang gang = row_alone(run, leader + i);
        const struct ps_layout *layout = ps_gang_layout(run_fleet(run), &gang);
        if (!rows[i] && named_node(run, leader + i))
            run_count_job(run, &run->view.misplaced, leader + i);
        if (!rows[i])
            rows[i] = layout && layout->locality.within
                          ? admission_place_beside(run, &gang, named, NULL)
                          : run_trial(run, run->cluster, &gang);
        booked = rows[i] != NULL;
    }
    for (uint32_t i = 0; !booked && i < count; i++)
        ps_release(run->cluster, rows[i]);
    return booked;
}

static bool start_on_named(struct run *run, uint32_t leader)
{
    if (!run_row(run, leader)) {
        struct ps_booking *booking = book_on_named(run, leader, run_gang(run, leader));
        if (booking)
            run_start(run, leader, booking);
        return booking != NULL;
    }
    uint32_t count = run_row_count(run, leader);
    FREED struct ps_booking **rows = allocate(count, sizeof(struct ps_booking *));
    struct job_count misplaced = run->view.misplaced;
    if (!book_rows(run, leader, rows)) {
        run->view.misplaced = misplaced;
        return false;
    }
    struct new_parts parts = {0};
    for (uint32_t i = 0; i < count; i++)
        parts_add_row(run, &parts, leader + i, 0, rows[i]);
    parts_start(run, &parts);
    return true;
}

/* An elastic row that names a node has as many members as there is room for on that node. */
static void grow_on_named(struct run *run, uint32_t job)
{
    uint32_t node = admission_named_node(run, job);
    for (struct ps_booking *more; run_is_growing(run, job); elastic_grow(run, job, more)) {
        struct ps_gang gang = run_gang_to_grow(run, job);
        const struct ps_booking *main_part = run->running[run->rows[job].main_part].booking;
        if (node == KEY_NONE || ps_booking_holds(main_part, &(size_t){0})->node != node)
            more = run_trial(run, run->cluster, &gang);
        else
            more = run_trial_within(run, &gang, &(struct ps_node_set){&node, 1, false});
        if (!more)
            break;
    }
}

/* Wherever the policy puts it. A lone member that names a node is there or is not in place. */
static bool start_anywhere(struct run *run, uint32_t leader)
{
    uint32_t count = run_row_count(run, leader);
    struct ps_gang gang = run_gang(run, leader);
    if (named_node(run, leader) && count == 1 && gang.count + gang.rest_count == 1 &&
        !run_is_elastic(run, leader))
        return false;
    struct ps_booking *booking = run_trial(run, run->cluster, &gang);
    if (!booking)
        return false;
    for (uint32_t job = leader; job < leader + count; job++)
        if (named_node(run, job))
            run_count_job(run, &run->view.misplaced, job);
    run_start(run, leader, booking);
    return true;
}

bool gang_start_in_place(struct run *run, uint32_t leader)
{
    uint32_t count = run_row_count(run, leader);
    bool started = start_on_named(run, leader) || start_anywhere(run, leader);
    for (uint32_t job = leader; job < leader + count; job++)
        if (!started)
            run_count_job(run, &run->view.displaced, job);
        else if (run_is_growing(run, job))
            grow_on_named(run, job);
    return started;
}
