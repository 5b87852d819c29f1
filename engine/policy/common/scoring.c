#include "policy/common/scoring.h"

bool ps_refuse_argument(const struct ps_policy_setup *setup, struct ps_error *error)
{
    return !setup->argument ||
           ps_fail(error, "this policy takes no argument; drop ':%.80s'", setup->argument);
}

bool ps_scale_prepare(const struct ps_policy_setup *setup, void **state, struct ps_error *error)
{
    const struct ps_fleet_size *size = ps_fleet_size(setup->fleet);
    if (!ps_refuse_argument(setup, error))
        return false;
    int64_t gpus = size->most_devices;
    struct score_scale scale = {
        .gpus = gpus,
        .points = 12.5 * (double)MAX(gpus, 8),
        .per_cpu_milli = size->most_cpu_milli > 0 ? 1.0 / size->most_cpu_milli : 0,
        .per_share = gpus > 0 ? 1.0 / (double)(gpus * PS_GPU) : 0,
    };
    *state = ps_clone(&scale, 1, sizeof scale);
    return true;
}
