/* An example of a new column: a job runs at the `node_speed` of its slowest node. */
#include "replay/model.h"

static double slowness_of(const struct run *run, uint32_t node)
{
    const struct kept_cell *speed =
        kept_cell(run_inputs(run)->cluster->facts[node].kept, "node_speed");
    return speed && speed->value ? PS_PPM / (double)speed->value : 1;
}

static double stretch(void *state, uint32_t running_id)
{
    const struct run *run = state;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(run_running(run, running_id)->booking, &count);
    double slowest = 0;
    for (size_t i = 0; i < count; i++)
        slowest = MAX(slowest, slowness_of(run, holds[i].node));
    return slowest;
}

static bool begin(void *state UNUSED, struct run *run, struct error *err)
{
    static const struct listener listener = {.stretch = stretch};
    bool given = false;
    for (uint32_t node = 0; node < run_inputs(run)->cluster->count; node++) {
        given |= slowness_of(run, node) != 1;
        /* The lower bound of `plan` holds only if no job runs faster than its duration says. */
        if (slowness_of(run, node) < 1)
            return fail(err, "node_speed: is above 1; give each as a part of the fastest node's");
    }
    if (given && run_has_clock_for(run, "the nodes' speeds")) {
        run_listen(run, &listener, run);
        notices_add(&run_result(run)->notices, "Model", "jobs run at their slowest node's speed");
    }
    return true;
}

const struct model model_node_speed = {.begin = begin};
