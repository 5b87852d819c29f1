/* Says which jobs a suspending queue or a rescheduler had to leave alone. Otherwise a run in which
 * none could be touched would read as one in which preempting or moving does not pay. */
#include "base/number.h"
#include "replay/model.h"
#include "replay/queues/rescheduling/rescheduling.h"
#include "replay/simulate.h"

struct pinned_jobs {
    struct run *run;
    double jobs, pinned, with_layout; /* of those with a GPU; a gang of several rows is one */
};

static void started(void *state, const struct job_change *start)
{
    struct pinned_jobs *counts = state;
    struct run *run = counts->run;
    uint32_t job = start->running->job;
    if (!start->first || start->partial || job != run_leader(run, job) ||
        run_job(run, job)->flags & (JOB_DAEMON | JOB_TEMPLATE) ||
        run_view(run)->jobs.marks[job] & MARK_REPLICA ||
        (!start->running->gpus && run_row_count(run, job) == 1))
        return;
    bool yields = may_be_stopped(run, job);
    counts->jobs++;
    counts->pinned += !yields;
    counts->with_layout += yields && !moves_alone(run, job);
}

static bool begin(void *state, struct run *run, struct error *err UNUSED)
{
    static const struct listener listener = {.started = started};
    const struct settings *settings = run_settings(run);
    if (run_view(run)->arrivals.timed &&
        (queue_traits_of(settings).suspends || settings->rescheduling.every_ms)) {
        ((struct pinned_jobs *)state)->run = run;
        run_listen(run, &listener, state);
    }
    return true;
}

static void summarise(void *state, struct run *run)
{
    const struct pinned_jobs *counts = state;
    const struct rescheduling *rescheduling = &run_settings(run)->rescheduling;
    if (counts->pinned > 0)
        notices_add(&run_result(run)->notices, "NotPreemptible",
                    "%s of %s jobs could be neither suspended nor moved: they have preemptible no "
                    "or a priority of 100 or more, or are bare pods; to free all but bare pods, "
                    "give a scenario `assume: {set: {preemptible: yes}}`",
                    human_count(counts->pinned).text, human_count(counts->jobs).text);
    if (counts->with_layout > 0 && rescheduling->every_ms && !rescheduling->plugin)
        notices_add(&run_result(run)->notices, "NotMoved",
                    "--defragment leaves %s of %s jobs where they are: gangs of several rows, "
                    "elastic jobs and jobs that name a level; a --rescheduler may move those",
                    human_count(counts->with_layout).text, human_count(counts->jobs).text);
}

const struct model model_pinned_jobs = {
    .state_size = sizeof(struct pinned_jobs), .begin = begin, .summarise = summarise};
