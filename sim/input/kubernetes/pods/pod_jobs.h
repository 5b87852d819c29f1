/* Adds the jobs that a pod, or the copies of a template, come to. */
#pragma once

#include "input/kubernetes/pods/recorded.h"
#include "input/kubernetes/pods/relations.h"

struct pods_reading {
    struct pod_reader pods;
    struct relations relations;
    struct named_cards cards;
    struct keys details; /* "LIMIT DEVICES NODE", as many pods share a node */
    uint32_t *detail_numbers;
    size_t detail_count, detail_capacity;
    size_t workloads; /* pods and their makers seen, skipped ones included */
    size_t copies;
};

struct listed_object {
    const struct value *root, *metadata, *spec;
    const char *kind, *space, *name;
};

/* So many copies of a pod. */
struct replicas {
    struct pod pod;
    int64_t count;
    bool gang;
    uint32_t flags; /* JOB_IN_PLACE and JOB_DAEMON */
};

bool skip_object(struct pods_reading *reader, const char *reason);

/* For what carries demand, or may: every command shows a notice, but not the counts of skips. */
bool skip_object_aloud(struct pods_reading *reader, const char *reason, const char *name,
                       const char *why);

/* Leaves `value` alone if the member is missing. */
bool read_bounded_member(const struct pods_reading *reader, const struct value *member,
                         int64_t least, int64_t most, int64_t *value, struct error *err);

bool add_pod_jobs(struct pods_reading *reader, const struct replicas *replicas,
                  const struct job *job, struct job_relations own, struct error *err);

bool add_replicas(struct pods_reading *reader, const struct listed_object *object,
                  const struct replicas *replicas, struct error *err);
