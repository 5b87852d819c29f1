/* The optional model in which a device's tenants share its compute: where their demands add up to
 * D above 1, each runs at 1/D of its speed, and a job runs as fast as its slowest device. */
#ifndef SIM_REPLAY_MODELS_SLOWDOWN_H
#define SIM_REPLAY_MODELS_SLOWDOWN_H

#include <stddef.h>
#include <stdint.h>

struct run;

struct slowdown {
    int64_t *demand;    /* of each domain, in millionths; NULL when the model is off */
    struct pace *paces; /* of each running id */
    size_t pace_capacity;
    double stretch_sum; /* run time over work, of the finished jobs that had some */
    uint32_t stretch_count;
};

void slowdown_init(struct run *run);
void slowdown_release(struct slowdown *slowdown);

/* The job must be among its nodes' residents at its start, and no longer at its stop. */
void slowdown_start(struct run *run, uint32_t running_id, int64_t setup_ms);
void slowdown_stop(struct run *run, uint32_t running_id);
void slowdown_finish(struct run *run, uint32_t running_id);

int64_t slowdown_done_ms(const struct run *run, uint32_t running_id); /* since it last started */

#endif
