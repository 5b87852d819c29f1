/* Runs one workload against one cluster. Every command simulates through these calls. */
#pragma once

#include "model/option.h"
#include "model/result.h"

/* What runs on the same inputs, sharing strategy and policy have in common. It borrows the inputs
 * and never changes, so threads may share it. */
struct prepared_inputs;

/* Reads only `sharing`, `topology`, `steady_ms` and the policy of the settings. */
struct prepared_inputs *prepare_inputs(const struct run_inputs *inputs,
                                       const struct settings *settings, struct error *err);
void prepared_free(struct prepared_inputs *prepared);
const struct ps_fleet *prepared_fleet(const struct prepared_inputs *prepared);
const struct ps_placer *prepared_placer(const struct prepared_inputs *prepared);
/* With --sharing applied. */
const struct cluster *prepared_cluster(const struct prepared_inputs *prepared);
/* The workload with the templates that an extension added; else NULL. */
struct workload *prepared_extended(struct prepared_inputs *prepared);

/* Never above the run time over the duration of this job of the workload, wherever it lands on the
 * prepared cluster. It is 1 without speeds. */
double prepared_least_stretch(const struct prepared_inputs *prepared, size_t job);

/* The job as queue_traits.line_key should see it: with its duration times that. */
struct job prepared_job_in_line(const struct prepared_inputs *prepared, size_t job);

/* The factor on gaps between arrivals that gives this load on the prepared inputs' cluster. */
bool prepared_gap_scale(const struct prepared_inputs *prepared, double load, double *gap_scale,
                        struct error *err);

/* A job's failed try, as it happens. The cluster is as the job found it, or for a job that was
 * rejected on arrival, as it would have at its turn. */
struct nofit_moment {
    const struct run
        *run; /* for the questions of core/run.h, with the key's lower half as the job */
    const struct ps_cluster *cluster;
    const struct ps_gang *gang;
    uint32_t job;
    int64_t time_ms;
    struct ps_nofit nofit;
};

struct observer {
    void *context;
    /* Optional. Called at each job's first failed try; false ends the run there, early. */
    bool (*on_nofit)(void *context, const struct nofit_moment *moment);
    /* Optional. Called now and then with the part done; false ends the run there, early. */
    bool (*on_progress)(void *context, double done);
};

/* `observer` may be NULL. The result borrows from the prepared inputs; release it even after a
 * failure. */
bool simulate(const struct prepared_inputs *prepared, const struct settings *settings,
              const struct observer *observer, struct result *result, struct error *err);

size_t queue_discipline_count(void);
const char *queue_discipline_name(size_t index);
const char *queue_discipline_summary(size_t index);
const char *queue_own_name(const char *name); /* of a name or an alias; NULL if it is neither */

/* What other layers may know of a discipline. It follows from the discipline's parts. */
struct queue_traits {
    bool keeps_jobs;          /* a job that does not fit waits, and is not rejected */
    bool starts_all_that_fit; /* no job waits for its turn, or for a quota */
    bool has_quotas;          /* which bind the jobs that cannot be preempted */
    bool holds_jobs;          /* a job may wait for what no hardware gives: see enum hold_cause */
    bool preempts;
    bool suspends;            /* a job that it preempts keeps all its work */
    bool orders_by_duration;  /* the true one */
    bool plans_by_time_limit; /* and by the true duration of a job that has none */
    /* Of two waiting jobs, the one with the lower key may hold up the other. NULL if the
     * keys cannot be told from the jobs alone. */
    uint64_t (*line_key)(const struct job *job, int64_t now_ms);
};

/* Of the settings' queue, which may be a plug-in. An unknown one has none. */
struct queue_traits queue_traits_of(const struct settings *settings);

/* The options that models declare, in the order of settings.model_options, then NULL. */
const struct option_spec *model_option_at(size_t index);
