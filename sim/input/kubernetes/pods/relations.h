/* What a job owes to other objects of its file, which may come before or after it: owners,
 * priority classes and pod groups. */
#pragma once

#include "input/kubernetes/object.h"

#define CLASS_NOT_DEFINED                                                                          \
    "the priority class is not defined, so the priority is the default; add the PriorityClass to " \
    "the file"

enum preemptibility { PREEMPTIBLE_BY_PRIORITY, PREEMPTIBLE_ALWAYS, PREEMPTIBLE_NEVER };

/* Numbers are those of relations_subject, or KEY_NONE. */
struct job_relations {
    uint32_t source;         /* the workload object that it is a replica of */
    uint32_t priority_class; /* if that decides its priority; "" stands for the default class */
    uint32_t gang;
    uint32_t part;  /* its subgroup or pod set, which a row's own levels bind */
    uint32_t terms; /* a number of workload_gang_terms, with only levels and segments */
    uint32_t rules; /* a digest: pods whose rules differ are not joined */
    uint8_t preemptibility;
    uint8_t rows_bound; /* as in gang_ask */
    bool undated;
    bool optional; /* its role can start without it */
};

/* An object that others refer to by name. */
struct subject {
    int32_t value; /* of a priority class, or a pod group's minMember */
    bool has_value;
    uint32_t terms; /* of a pod group or a subgroup, as in job_relations */
    uint32_t owned; /* objects of the file that are its work */
    bool listed;    /* it is in the file itself */
};

/* The subject is left out if the other, or that one's work, is in the file. */
struct yielding {
    uint32_t subject, other;
};

/* A zeroed one is empty. */
struct relations {
    struct job_relations *jobs; /* one for each job of the workload, from `first_job` on */
    size_t count, capacity, first_job;
    struct keys names;
    struct subject *subjects;
    size_t subject_count, subject_capacity;
    uint64_t
        *owners; /* hashes of names: a dump may have an owner for each pod, and few are there */
    size_t owner_count, owner_capacity;
    uint64_t *listed; /* likewise, of the objects that bear pods */
    size_t listed_count, listed_capacity;
    struct yielding *yields;
    size_t yield_count, yield_capacity;
    struct buffer key;
};

uint32_t relations_subject(struct relations *relations, const char *kind, const char *space,
                           const char *name);

/* Notes that an object of the file is the work of this one. */
void relations_add_owner(struct relations *relations, const char *kind, const char *space,
                         const char *name);

void relations_add_listed(struct relations *relations, const char *kind, const char *space,
                          const char *name);
void relations_yield(struct relations *relations, uint32_t subject, uint32_t other);

/* Sets priorities and missing arrivals, drops the replicas of objects whose pods are in the file,
 * and joins gangs. Then it releases the relations. */
void relations_settle(struct relations *relations, struct workload *workload,
                      struct remarks *remarks);

static inline void relations_set_value(struct relations *relations, uint32_t subject, int64_t value)
{
    relations->subjects[subject].value = (int32_t)value;
    relations->subjects[subject].has_value = true;
}
