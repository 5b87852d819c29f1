/* An example metric: the part of the run during which some job was waiting. */
#include "replay/model.h"

struct backlog {
    const struct run *run;
    int64_t waiting_ms;
};

static void advancing(void *state, int64_t until_ms)
{
    struct backlog *backlog = state;
    if (run_view(backlog->run)->waiting)
        backlog->waiting_ms += until_ms - run_now(backlog->run);
}

static bool begin(void *state, struct run *run, struct error *err)
{
    static const struct listener listener = {.advancing = advancing, .ignores_running_ids = true};
    (void)err;
    ((struct backlog *)state)->run = run;
    run_listen(run, &listener, state);
    return true;
}

static void summarise(void *state, struct run *run)
{
    double waiting_ms = (double)((struct backlog *)state)->waiting_ms;
    run_add_metric(run, "queue_length.time_above_0",
                   part_of(waiting_ms, run_view(run)->elapsed_ms));
}

const struct model statistic_backlog = {
    .state_size = sizeof(struct backlog), .begin = begin, .summarise = summarise};
