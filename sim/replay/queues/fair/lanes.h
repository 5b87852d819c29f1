/* Under a fair-share ordering each leaf of the queue tree is a lane of the index. This keeps an
 * outline of each lane's jobs, so that a walk need not search the lanes that can offer none. */
#pragma once

#include "replay/queues/common/probe.h"

struct scheduler;

/* The first sorts of job have a bit each in a word, and the last bit stands for all the others. */
enum { OTHER_SORTS = 63 };

/* Of the jobs that the admission allows. */
struct lane_outline {
    uint64_t rank;            /* the lowest */
    struct quantities charge; /* the least of each resource */
    uint64_t sorts;
    struct quantities room; /* that the admission left to jobs that cannot be preempted */
};

/* Zeroed, it has no lanes, and ignores what it is told. */
struct lanes {
    uint32_t count;
    uint32_t *jobs; /* by lane: how many are indexed */
    struct lane_outline *outlines;
    /* Bitmaps: those with jobs; with jobs that the admission allows; and with stale outlines. */
    uint64_t *waiting, *admitted, *stale;
    bool quotas_changed;
    struct sort_outline *sorts;
};

/* Tests that pass over a whole lane. Either may be NULL, and neither may say no wrongly. */
struct lane_filter {
    bool (*lane_passes)(void *context, uint32_t lane);
    /* The probe has the least needs of a sort over all lanes. It is asked once for them all. */
    bool (*sort_passes)(void *context, struct probe *probe);
    void *context;
    uint64_t asked, passed; /* sorts */
};

void lanes_init(struct lanes *lanes, uint32_t count);
void lanes_release(struct lanes *lanes);

/* The lane has so many jobs more. */
void lanes_count(struct lanes *lanes, uint32_t lane, int more);

/* A job that cannot be preempted has started or stopped. */
static inline void lanes_note_quota_change(struct lanes *lanes)
{
    lanes->quotas_changed = true;
}

/* Brings the scheduler's outlines and `admitted` up to date. It ends searches. */
void lanes_update(struct scheduler *scheduler);

/* Must the lane be searched? Its outline must be up to date. */
bool lanes_pass(struct lanes *lanes, uint32_t lane, struct lane_filter *filter);
