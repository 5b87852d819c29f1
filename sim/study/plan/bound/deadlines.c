#include "study/plan/bound/deadlines.h"

static bool implies(const struct deadline *a, const struct deadline *b)
{
    return a->wait_ms <= b->wait_ms && a->excused <= b->excused;
}

static void add(struct deadlines *deadlines, struct deadline deadline)
{
    size_t kept = 0;
    for (size_t i = 0; i < deadlines->count; i++)
        if (implies(&deadlines->items[i], &deadline))
            return;
    for (size_t i = 0; i < deadlines->count; i++)
        if (!implies(&deadline, &deadlines->items[i]))
            deadlines->items[kept++] = deadlines->items[i];
    deadlines->items[kept] = deadline;
    deadlines->count = kept + 1;
}

struct target_reading {
    struct deadlines *deadlines;
    double jobs, dropped;
    bool tries_all; /* so a job that waits is a no-fit, even behind another */
};

static void add_wait(const struct target_reading *reading, double wait_s, double late)
{
    double excused = floor(late + 1e-6) + reading->dropped;
    if (wait_s * 1000 < (double)MAX_TIME_MS && excused < reading->jobs)
        add(reading->deadlines, (struct deadline){.wait_ms = (int64_t)floor(wait_s * 1000 + 1e-3),
                                                  .excused = (size_t)excused});
}

static void read_target(const struct target_reading *reading, const struct target *target)
{
    static const struct {
        const char *metric;
        double late; /* the part of the jobs that may wait longer */
    } ranks[] = {{"wait_s.max", 0}, {"wait_s.p99", .01}, {"wait_s.p95", .05}, {"wait_s.p50", .5}};
    /* A plan takes every wait to be that for hardware. */
    const char *metric =
        target->metric + (starts_with(target->metric, "hardware_") ? strlen("hardware_") : 0);
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        if (same_text(metric, ranks[i].metric))
            add_wait(reading, target->amount, ranks[i].late * reading->jobs);

    /* Markov's inequality: at most one job in k waits more than k times the mean. */
    if (same_text(metric, "wait_s.mean")) {
        add_wait(reading, 20 * target->amount, target->amount > 0 ? reading->jobs / 20 : 0);
        add_wait(reading, reading->jobs * target->amount, 0);
    }
    if (same_text(target->metric, "jobs.waited"))
        add_wait(reading, 0, target_most(target, 1));

    bool is_rate = same_text(target->metric, "nofit.rate");
    if (is_rate || same_text(target->metric, "nofit.count")) {
        double nofits = target_most(target, is_rate ? reading->jobs : 1);
        if (nofits == 0 || reading->tries_all)
            add_wait(reading, 0, nofits - reading->dropped); /* the dropped are among them */
    }
}

struct deadlines deadlines_of(const struct plan_problem *problem, size_t jobs)
{
    const struct settings *settings = &problem->settings;
    struct deadlines deadlines = {0};
    struct target_reading reading = {
        .deadlines = &deadlines,
        .jobs = (double)jobs,
        .dropped = fmin(jobs_allowed_to_drop(problem, (double)jobs), (double)jobs),
        .tries_all = queue_traits_of(settings).starts_all_that_fit};
    bool never_waits = settings->mode == MODE_FILL || !queue_traits_of(settings).keeps_jobs;
    add(&deadlines, (struct deadline){.wait_ms = never_waits ? 0 : TIME_ENDLESS,
                                      .excused = (size_t)reading.dropped});
    for (size_t i = 0; i < problem->target_count && !never_waits; i++)
        if (target_most(&problem->targets[i], 1) >= 0)
            read_target(&reading, &problem->targets[i]);
    return deadlines;
}
