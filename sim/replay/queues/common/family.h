/* Waiting jobs that differ only in how much they need, and the test of whether one that needs at
 * least so much may start. The test may say yes in vain, but never no. */
#ifndef SIM_REPLAY_QUEUES_COMMON_FAMILY_H
#define SIM_REPLAY_QUEUES_COMMON_FAMILY_H

#include "replay/queue.h"
#include "replay/queues/common/kd_forest.h"

struct family_key {
    struct ps_request request; /* with no needs */
    uint32_t member_gpus, count, rest_gpus, rest_count;
    uint32_t queue; /* QUEUE_ROOT unless a limit applies */
};

struct family {
    struct family_key key;
    uint32_t root;
    bool listed;
    bool plain;            /* one member, under no limit */
    bool trials_are_sound; /* if the least gang of a branch cannot be placed, none of it can */

    /* Of the current search. */
    bool closed, has_failed;
    struct needs failed; /* of the last job that was tried in vain */
    uint32_t root_witness;
};

/* A freed node, with bounds on what it takes that spare most questions to the engine. */
struct opening {
    int32_t cpu_milli, memory_mib;
    int64_t amount_fits, amount_fails; /* for `family` */
    const struct family *family;
    const struct ps_node *view;
    uint32_t members; /* on the node when the bounds were taken */
    uint32_t node;
};

struct openings {
    struct run *run;
    struct ps_cluster *cluster;
    bool on_demand_mig, unified; /* in the fleet */
    struct opening *items;
    size_t count, capacity;
};

void openings_init(struct openings *openings, struct run *run);
void openings_set(struct openings *openings, const uint32_t *nodes, uint32_t count);

struct family_key family_key_of(const struct run *run, uint32_t job);
struct family family_new(const struct openings *openings, const struct family_key *key);

/* The slow parts of family_may_start. */
bool opening_takes(const struct openings *openings, struct opening *opening,
                   const struct family *family, const struct needs *needs);
bool gang_may_start(struct openings *openings, const struct family *family,
                    const struct needs *needs, uint32_t *hint_node);

static inline bool find_opening(const struct openings *openings, const struct family *family,
                                const struct needs *needs, uint32_t *hint_node)
{
    for (uint32_t i = *hint_node; i < openings->count; i++) {
        struct opening *opening = &openings->items[i];
        bool too_much =
            (needs->of[NEED_CPU] > opening->cpu_milli) |
            (needs->of[NEED_MEMORY] > opening->memory_mib) |
            ((needs->of[NEED_AMOUNT] >= opening->amount_fails) & (opening->family == family));
        bool surely = (needs->of[NEED_AMOUNT] <= opening->amount_fits) &
                      (opening->family == family) & (opening->members == opening->view->members) &
                      !needs->of[NEED_COMPUTE] & !openings->unified;
        if (!too_much && (surely || opening_takes(openings, opening, family, needs))) {
            *hint_node = i;
            return true;
        }
    }
    return false;
}

/* No job of the family that needs more than this may start. Worth having before many tests. */
static inline struct needs family_ceiling(const struct openings *openings,
                                          const struct family *family, uint32_t hint_node)
{
    struct needs most = {{INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX}};
    if (!family->plain || hint_node + 1 != openings->count)
        return most;
    const struct opening *only = &openings->items[hint_node];
    most.of[NEED_CPU] = only->cpu_milli;
    most.of[NEED_MEMORY] = only->memory_mib;
    if (only->family == family && only->amount_fails <= INT32_MAX)
        most.of[NEED_AMOUNT] = (int32_t)(only->amount_fails - (only->amount_fails > 0));
    return most;
}

/* The hint node is the first opening not yet ruled out: 0 at first, and after a yes it is good for
 * any larger needs until the search ends. */
static inline bool family_may_start(struct openings *openings, const struct family *family,
                                    const struct needs *needs, uint32_t *hint_node)
{
    return family->plain ? find_opening(openings, family, needs, hint_node)
                         : gang_may_start(openings, family, needs, hint_node);
}

#endif
