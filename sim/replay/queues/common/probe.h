/* A probe is the index's question about many waiting jobs at once: could any of them start? These
 * are the tests of room that the answers share. */
#pragma once

#include "replay/queue.h"

struct pending_job {
    uint64_t rank;
    uint32_t lane;
    uint32_t leaf, tags; /* jobs that differ in these are of different request classes */
    int32_t time;        /* a pending_time_code, under INDEX_ROOM_AND_TIME */
};

/* It stands for jobs of one request class, none of which needs less or ranks before it. */
struct probe {
    struct ps_gang gang;
    struct pending_job job;
    uint32_t sort;        /* numbers the classes that differ only in their lanes and leaves alike */
    bool fresh;           /* they were added since pending_age */
    bool monotone;        /* if a trial of this gang fails, so would that of any larger one */
    bool last_try_failed; /* the last of the class found for this purpose did not leave */
    bool *held_back;      /* a limit, quota or reservation has kept some of the class from room */
    uint32_t *hint_node;  /* a node that lately had room for the class */
};

/* And bound by no layout or running job, so that any node with room will do. */
static inline bool is_one_member(const struct ps_gang *gang)
{
    return gang->count == 1 && !gang->rest_count && gang->key < KEY_GROWS;
}

static inline bool takes_whole_devices(const struct ps_request *member)
{
    return member->gpus && member->ask == PS_ASK_WHOLE && !(member->flags & PS_MODE_SHARED);
}

static inline const struct ps_request *smallest_member(const struct ps_gang *gang)
{
    return gang->rest_count ? &gang->rest : &gang->member;
}

static inline size_t rows_in(const struct ps_fleet *fleet, const struct ps_gang *gang)
{
    return gang->key >= PS_LAYOUT_KEY(1) ? ps_gang_layout(fleet, gang)->row_count : 1;
}

static inline const struct ps_gang *row_in(const struct ps_fleet *fleet, const struct ps_gang *gang,
                                           size_t row)
{
    return row ? &ps_gang_layout(fleet, gang)->rows[row].gang : gang;
}

/* The innermost level of which all the members must share a domain; or 0. */
static inline uint32_t level_of_whole(const struct ps_layout *layout)
{
    bool binds_all = layout->row_count == 1 && !layout->rows->segment;
    return MAX(layout->locality.within, binds_all ? layout->rows->locality.within : 0);
}

/* Of all its rows. */
int64_t whole_devices_of(const struct ps_fleet *fleet, const struct ps_gang *gang);
bool some_member_may_fit(const struct run *run, const struct ps_gang *gang, uint32_t node);
bool gang_is_unblocked(const struct run *run, const struct ps_gang *gang);

static inline int64_t open_free_share(const struct run *run)
{
    const struct ps_totals *totals = run_view(run)->totals;
    return totals->capacity - totals->allocated - totals->offline;
}

/* The least that the member would block of a device. */
int64_t least_device_share(const struct ps_fleet *fleet, const struct ps_request *member);

/* A node that has gained room, with bounds on the amounts that it takes. They spare most questions
 * to the engine. */
struct freed_node {
    const struct ps_node *view;
    uint32_t id;
    uint32_t members;          /* on the node when the bounds were taken */
    const void *request_class; /* that they are for */
    struct ps_amounts amounts;
};

/* Zeroed, it is empty. Set it anew after any job has stopped. */
struct freed_nodes {
    struct freed_node *items;
    size_t count, capacity;
};

void freed_nodes_set(struct freed_nodes *nodes, const struct run *run); /* to run_freed_nodes */
void freed_nodes_add(struct freed_nodes *nodes, const struct run *run, uint32_t node);

/* Each of these sets the hint node if it says yes. If it says no, it lowers the probe to the
 * smallest request known to fail, which the index then caches. */

/* May a member fit on one of these nodes; or on any node? Neither ever says no wrongly. */
bool probe_fits_on(struct run *run, struct probe *probe, struct freed_nodes *nodes);
bool probe_fits_anywhere(struct run *run, struct probe *probe);

/* Can the policy place the whole gang? */
bool probe_fits(struct run *run, struct probe *probe);
