/* A MIG instance that is created on demand is held for a while before its job begins to work. */
#include "replay/model.h"

struct start_delay {
    struct run *run;
    double held_ms; /* shares x time */
};

static int64_t setup_ms(void *state, uint32_t job, const struct ps_booking *booking)
{
    const struct run *run = ((struct start_delay *)state)->run;
    bool creates =
        !booking && run_view(run)->prepared->has_on_demand_mig && run_job(run, job)->request.gpus;
    size_t count = 0;
    const struct ps_hold *holds = booking ? ps_booking_holds(booking, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        creates |= holds_device(&holds[i]) &&
                   ps_fleet_kind(run_fleet(run), holds[i].kind)->strategy == PS_MIG;
    return creates ? run_settings(run)->mig_setup_ms : 0;
}

static void count_delay(struct start_delay *delay, const struct running_job *running)
{
    int64_t delay_ms = setup_ms(delay, running->job, running->booking);
    int64_t ran_ms = run_now(delay->run) - running->start_ms;
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(running->booking, &count);
    for (size_t i = 0; i < count; i++)
        delay->held_ms += holds[i].allocated * (double)MIN(delay_ms, ran_ms);
}

static void stopped(void *state, const struct job_change *stop)
{
    count_delay(state, stop->running);
}

static bool begin(void *state, struct run *run, struct error *err UNUSED)
{
    static const struct listener listener = {.stopped = stopped, .setup_ms = setup_ms};
    if (!run_settings(run)->mig_setup_ms || !run_has_clock_for(run, "the MIG set-up delay"))
        return true;
    ((struct start_delay *)state)->run = run;
    run_listen(run, &listener, state);
    notices_add(&run_result(run)->notices, "Model",
                "the MIG set-up delay is on: an instance created on demand is held for %g s before "
                "its job begins to work",
                (double)run_settings(run)->mig_setup_ms / 1000);
    return true;
}

static void summarise(void *state, struct run *run)
{
    struct start_delay *delay = state;
    for (uint32_t id = 0; delay->run && id < run_running_id_count(run); id++)
        if (run_running(run, id))
            count_delay(delay, run_running(run, id));
    run_add_metric(run, "slowdown.mig_setup_gpu_hours", gpu_hours(delay->held_ms));
}

const struct model model_start_delay = {
    .state_size = sizeof(struct start_delay), .begin = begin, .summarise = summarise};
