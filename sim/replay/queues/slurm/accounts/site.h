/* The configuration, completed with what the workload names and it lacks. */
#pragma once

#include "model/slurm/config.h"
#include "replay/queues/slurm/nodes/occupancy.h"

struct site_partition {
    struct slurm_partition spec;
    uint64_t *nodes;
};

/* A submitter in one of its partitions. Jobs with one profile have the same rights. */
struct profile {
    uint32_t partition, qos, association;
    uint32_t account; /* the association of the account itself */
    uint32_t user;    /* a number for the name; SLURM_NONE if the trace has none */
    bool has_more;    /* the next profile is the same submitter's */
};

struct site {
    struct run *run;
    struct slurm_config config; /* the lists below take the place of its own */
    struct site_partition *partitions;
    size_t partition_count, partition_capacity;
    struct slurm_qos *qos;
    size_t qos_count, qos_capacity;
    struct slurm_association *associations;
    size_t association_count, association_capacity;
    struct profile *profiles;
    size_t profile_count, profile_capacity;
    uint32_t *first_profiles; /* of each submitter */
    struct keys partition_names, qos_names, association_names, users;
    struct arena arena;
};

void site_init(struct site *site, struct run *run);
void site_release(struct site *site);

static inline const struct job_detail *site_detail(const struct site *site, uint32_t job)
{
    return job_detail(run_inputs(site->run)->workload, run_job(site->run, job));
}

static inline uint32_t site_first_profile(const struct site *site, uint32_t job)
{
    return site->first_profiles[site_detail(site, job)->submitter];
}

static inline const struct slurm_partition *site_partition(const struct site *site,
                                                           uint32_t profile)
{
    return &site->partitions[site->profiles[profile].partition].spec;
}

static inline const struct slurm_qos *site_qos(const struct site *site, uint32_t profile)
{
    return &site->qos[site->profiles[profile].qos];
}

static inline bool site_is_exclusive(const struct site *site, uint32_t profile, uint32_t job)
{
    return run_job(site->run, job)->flags & JOB_EXCLUSIVE || site->config.whole_nodes ||
           site_partition(site, profile)->exclusive;
}

/* The two QOS that bear on a job, the one that overrides first. The second may be SLURM_NONE. */
void site_qos_order(const struct site *site, uint32_t profile, uint32_t order[2]);
