/* Limits of partitions, QOS, associations and arrays, and what is in use under each. */
#pragma once

#include "model/slurm/pending.h"
#include "replay/queues/slurm/accounts/tres.h"

/* A limit on what running jobs hold together. */
struct counter {
    int64_t used, limit;
    /* For a limit on nodes, which counts each once: the jobs on each, and those that have any. */
    uint32_t *jobs_on;
    uint64_t *nodes;
};

enum limit_holder { OF_PARTITION, OF_QOS, OF_ASSOCIATION };

/* A limit as it bears on one profile. */
struct limit_rule {
    struct slurm_limit limit;
    uint32_t counter; /* SLURM_NONE for a limit on each job */
    bool binds;       /* else one of higher rank overrides it, and the job is only counted */
    enum limit_holder holder;
    uint32_t owner; /* which QOS or association */
};

struct rules {
    struct limit_rule *items;
    size_t count, capacity;
};

/* What a job adds to a counter. It has no padding. */
struct charge {
    int64_t amount;
    uint32_t counter;
    uint32_t binds;
};

struct charges {
    struct charge *items;
    size_t count, capacity;
};

struct acct_policy {
    const struct site *site;
    struct rules *rules; /* of each profile */
    struct counter *counters;
    size_t counter_count, counter_capacity;
    struct keys counter_keys;
    struct buffer key;
    bool lacks_users; /* a limit on each user was left out, as a job names no user */
};

void acct_policy_init(struct acct_policy *limits, const struct site *site);
void acct_policy_release(struct acct_policy *limits);

/* The profile's limit that has this counter; or NULL. */
const struct limit_rule *acct_policy_rule(const struct acct_policy *limits, uint32_t profile,
                                          uint32_t counter);

/* As "GrpTRES=gres/gpu=24 of the account vision". */
void limit_in_words(const struct site *site, uint32_t profile, const struct limit_rule *rule,
                    char words[LIMIT_WORDS]);

/* A limit that the job would pass were nothing running; or NULL. */
const struct limit_rule *acct_policy_refusal(const struct acct_policy *limits, uint32_t profile,
                                             const struct tres *tres);

/* Nodes are charged as 0, as it takes a booking to tell which of them are new. */
void acct_policy_charges(struct acct_policy *limits, uint32_t profile, uint32_t job,
                         const struct tres *tres, struct charges *charges);

static inline bool acct_policy_bar(const struct acct_policy *limits, const struct charge *charge)
{
    const struct counter *counter = &limits->counters[charge->counter];
    return charge->binds && charge->amount && counter->used + charge->amount > counter->limit;
}

/* The check after selection: would this booking, with these charges, pass no limit? */
bool acct_policy_allow(const struct acct_policy *limits, const struct charges *charges,
                       const struct ps_booking *booking);

/* With `sign` 1 as the job starts, and -1 as it stops. */
void acct_policy_count(struct acct_policy *limits, const struct charges *charges,
                       const struct ps_booking *booking, int sign);
