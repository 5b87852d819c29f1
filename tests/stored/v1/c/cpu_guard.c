/* A placement policy of one's own: fill the fullest node, but avoid leaving a node with fewer than
 * N free cores for each free GPU.
 *
 *   cc -O2 -shared -fPIC -Iengine -o cpu_guard.so docs/examples/cpu_guard.c
 *   build/packsim run demo --policy ./cpu_guard.so:8
 *
 * On macOS, add -undefined dynamic_lookup.
 */
#include <stdio.h>
#include <stdlib.h>

#include <packsim.h>

#define DEFAULT_CORES 4
#define MOST_CORES 1000
#define STARVED_PENALTY 10000000 /* more than any node has thousandths of a GPU */

struct settings {
    long cores_per_gpu;
};

/* Runs once for a fleet and a workload. setup->shapes is the workload's mix. */
static bool prepare(const struct ps_policy_setup *setup, void **state, struct ps_error *error)
{
    long cores = DEFAULT_CORES;
    if (setup->argument) {
        char *end;
        cores = strtol(setup->argument, &end, 10);
        if (end == setup->argument || *end || cores < 0 || cores > MOST_CORES) {
            snprintf(error->message, sizeof error->message,
                     "cpu-guard cannot use '%s'; give the cores for each GPU, from 0 to %d",
                     setup->argument, MOST_CORES);
            return false;
        }
    }
    struct settings *settings = malloc(sizeof *settings);
    if (!settings)
        abort();
    settings->cores_per_gpu = cores;
    *state = settings;
    return true;
}

/* Runs for nodes where the request fits; the highest score wins. offer->picks is left as it
 * arrives, on the fullest devices. */
static int32_t score(const void *state, struct ps_offer *offer)
{
    const struct settings *settings = state;
    int64_t gpu_milli = (offer->node->free_share - ps_offer_share(offer)) * 1000 / PS_GPU;
    int64_t cpu_milli = offer->node->free_cpu_milli - offer->request->cpu_milli;
    bool starved = cpu_milli < gpu_milli * settings->cores_per_gpu;

    return -(int32_t)gpu_milli - (starved ? STARVED_PENALTY : 0);
}

const struct ps_policy packsim_policy = {
    .abi = PS_POLICY_ABI,
    .name = "cpu-guard",
    .summary = "the fullest node that keeps enough CPU for its free GPUs",
    .prepare = prepare,
    .release = free,
    .score = score,
};
