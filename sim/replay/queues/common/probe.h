/* What a index asks of a discipline about many waiting jobs at once, and the tests of room that
 * the answers share. */
#ifndef SIM_REPLAY_QUEUES_COMMON_PROBE_H
#define SIM_REPLAY_QUEUES_COMMON_PROBE_H

#include "replay/queue.h"

struct pending_job {
    uint64_t rank; /* its low half is the job */
    uint32_t lane;
    uint32_t tag; /* jobs with different tags never share a branch */
    int32_t time; /* in a timed index, one more need, in any unit */
};

/* None of the jobs needs less, or ranks before it. */
struct probe {
    struct ps_gang gang;
    struct pending_job job;
    bool fresh;           /* they were added since pending_age */
    bool last_try_failed; /* the last of their kind found for this purpose did not leave */
    bool *held;           /* for the test to note that more than room has held back their kind */
    uint32_t *hint_node;  /* a node that lately had room for their kind */
};

static inline bool is_one_member(const struct ps_gang *gang)
{
    return gang->count == 1 && !gang->rest_count;
}

static inline bool takes_whole_devices(const struct ps_request *member)
{
    return member->gpus && member->ask == PS_ASK_WHOLE && !(member->flags & PS_MODE_SHARED);
}

static inline const struct ps_request *smallest_member(const struct ps_gang *gang)
{
    return gang->rest_count ? &gang->rest : &gang->member;
}

/* Is there room for a member on one of these nodes; and for the gang anywhere? A yes sets the
 * hint node, and a no lowers the needs that are not to blame. */
bool probe_fits_on(struct run *run, struct probe *probe, const uint32_t *nodes, uint32_t count);
bool probe_fits(struct run *run, struct probe *probe);

#endif
