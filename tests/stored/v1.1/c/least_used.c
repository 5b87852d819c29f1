/* A queue of one's own: the team that has used least goes first, and suspends the jobs of the
 * others. A job's team is its `queue`. The argument is the seconds between rounds.
 *
 *   cc -O2 -shared -fPIC -Iengine -o least_used.so docs/examples/least_used.c
 *   build/packsim compare demo --queue greedy,./least_used.so:1800 --preempt-cost 30s
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <packsim_queue.h>

#define MOST_TEAMS 256 /* any further ones count as the last */

struct team {
    char name[64];
    double gpus;    /* that its running jobs ask for */
    double used_ms; /* GPUs times time, up to since_ms */
    int64_t since_ms;
};

struct ledger {
    int64_t round_ms;
    struct team teams[MOST_TEAMS];
    int team_count;
};

static bool begin(const struct ps_run_setup *setup, void **state, struct ps_error *error)
{
    char *end = NULL;
    long seconds = setup->argument ? strtol(setup->argument, &end, 10) : 3600;
    if ((end && *end) || seconds < 1 || seconds > 1000000000) {
        snprintf(error->message, sizeof error->message,
                 "'%s' is no time between rounds; give whole seconds", setup->argument);
        return false;
    }
    struct ledger *ledger = calloc(1, sizeof *ledger);
    if (!ledger)
        abort();
    ledger->round_ms = (int64_t)seconds * 1000;
    *state = ledger;
    return true;
}

static int64_t round_ms(const void *state)
{
    return ((const struct ledger *)state)->round_ms;
}

/* The job's team, with its use brought up to date. */
static struct team *team_of(struct ledger *ledger, int64_t now_ms, const struct ps_progress *job)
{
    const char *name = job->job.queue ? job->job.queue : "";
    struct team *team = ledger->teams;
    while (team < ledger->teams + ledger->team_count && team < ledger->teams + MOST_TEAMS - 1 &&
           strncmp(team->name, name, sizeof team->name - 1) != 0)
        team++;
    if (team == ledger->teams + ledger->team_count) {
        snprintf(team->name, sizeof team->name, "%s", name);
        ledger->team_count++;
    }
    team->used_ms += team->gpus * (double)(now_ms - team->since_ms);
    team->since_ms = now_ms;
    return team;
}

/* In whole rounds on one GPU, so that a small lead costs nobody a preemption. */
static double key(void *state, int64_t now_ms, const struct ps_progress *job)
{
    int64_t rounds = (int64_t)team_of(state, now_ms, job)->used_ms / round_ms(state);
    return (double)rounds;
}

static void started(void *state, int64_t now_ms, const struct ps_progress *job)
{
    team_of(state, now_ms, job)->gpus += job->gpus;
}

static void stopped(void *state, int64_t now_ms, const struct ps_progress *job, bool finished)
{
    (void)finished;
    team_of(state, now_ms, job)->gpus -= job->gpus;
}

const struct ps_queue packsim_queue = {
    .abi = PS_QUEUE_ABI,
    .name = "least-used",
    .preempts = true,
    .begin = begin,
    .end = free,
    .key = key,
    .round_ms = round_ms,
    .started = started,
    .stopped = stopped,
};
