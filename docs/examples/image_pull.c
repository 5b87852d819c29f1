/* An example model: every job holds its GPUs for a while before it begins to work. */
#include "replay/model.h"

static const struct option_spec options[] = {
    {"image-pull", "TIME", "how long a job takes to fetch its image", .traits = OPTION_DURATION},
    {0},
};

static int64_t setup_ms(void *state, uint32_t job, const struct ps_booking *booking)
{
    (void)job, (void)booking;
    return *(int64_t *)state;
}

static bool begin(void *state, struct run *run, struct error *err)
{
    static const struct listener listener = {.setup_ms = setup_ms};
    int64_t *pull_ms = state;
    (void)err;
    *pull_ms = (int64_t)run_option(run, "image-pull");
    if (*pull_ms && run_has_clock_for(run, "image pulls")) {
        run_listen(run, &listener, pull_ms);
        notices_add(&run_result(run)->notices, "Model", "each start first pulls an image for %g s",
                    (double)*pull_ms / 1000);
    }
    return true;
}

const struct model model_image_pull = {
    .options = options, .state_size = sizeof(int64_t), .begin = begin};
