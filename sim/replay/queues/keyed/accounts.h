/* What standings.c and reviews.c share. */
#pragma once

#include "base/containers/id_list.h"
#include "replay/queues/keyed/standings.h"

/* An entry of either heap counts only if it has the job's latest ticket. */
struct service_account {
    double attained_ms; /* by since_ms, like held_ms */
    int64_t held_ms, since_ms;
    int64_t share; /* that it holds */
    int64_t safe_until_ms;
    int64_t asked_ms;
    uint64_t key;
    uint32_t running_id, parts;
    uint32_t victim_ticket, review_ticket;
    bool may_yield; /* it runs, and is of a sort that can be preempted */
};

struct standings {
    struct scheduler *scheduler;
    struct run *run;
    const struct keying *keying;
    void *state;
    struct service_account *jobs;
    size_t job_count, job_capacity;

    struct heap victims; /* by falling rank; a key there may have fallen since */
    struct id_list taken;
    struct heap reviews; /* by the time since the first arrival */

    int64_t round_ms, next_round_ms;
    uint32_t idle_rounds;
    uint32_t ending; /* waiting jobs that have an end */
    event_id alarm;
    int64_t alarm_ms;
    enum timer_hold alarm_holds;
};

static inline double gpus_of(const struct service_account *account)
{
    return account->share ? (double)account->share / (double)PS_GPU : 1;
}

uint64_t standings_ask(struct standings *standings,
                       uint32_t job); /* for its key, which it returns */
void standings_list_victim(struct standings *standings, uint32_t job); /* anew, if it is one */

/* After a part of the job has started or stopped. */
void reviews_follow_size(struct standings *standings, uint32_t job);

/* After any change to the reviews or to the waiting jobs. */
void reviews_set_alarm(struct standings *standings);
