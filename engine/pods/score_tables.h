/* What kube-scheduler's score plug-ins read of the nodes and pods, compiled for one fleet. */
#pragma once

#include "pods/rules.h"

/* The first scored resources. In the padded two, a container with no request counts as a small
 * one. */
enum { COLUMN_CPU, COLUMN_MEMORY, COLUMN_PADDED_CPU, COLUMN_PADDED_MEMORY, NAMED_COLUMNS };

struct scored_node {
    const struct ps_node_spec *spec;
    bool lists_resources;
};

struct image_nodes {
    uint32_t *nodes;
    uint32_t count, capacity;
    int64_t bytes; /* as its first node has it */
};

struct profile_columns {
    uint32_t fit[PS_MAX_SCORED_RESOURCES], balance[PS_MAX_SCORED_RESOURCES];
};

struct score_tables {
    const struct ps_score_profile *profiles;
    struct profile_columns *profile_columns;
    uint32_t columns;
    int64_t *allocatable; /* by node and column; 0 where there is none, or no limit */
    int64_t *requests;    /* by extra and column, from NAMED_COLUMNS on */
    struct scored_node *nodes;
    const char **tolerations; /* by constraint */

    struct image_nodes *images; /* those that some pod has */
    uint32_t image_count;
    uint32_t *pod_images; /* indices into them */
    size_t *first_images; /* by extra: where its own begin there */
};

struct score_tables *ps_score_tables_new(const struct ps_fleet *fleet,
                                         const struct ps_fleet_spec *spec,
                                         const struct ps_pod_spec *pods);
void ps_score_tables_free(struct score_tables *tables);

/* In Kubernetes' units: millicores, bytes, or whole units. */
int64_t ps_scored_request(const struct ps_fleet *fleet, const struct ps_request *request,
                          uint32_t column);
