/* From what a job offers to the template that AIM Engine would give it, or its reason for none. */
#pragma once

#include "system/aim/selection.h"
#include "system/common/jobs.h"

/* What becomes of all the jobs that ask alike. */
struct aim_resolution {
    struct aim_candidate winner; /* with no item if there is none */
    const struct remark *remark;
};

struct aim_resolver {
    struct aim_templates templates;
    struct aim_hardware hardware;
    const char *minimum_type;

    struct aim_candidate *candidates;
    size_t candidate_count, candidate_capacity;
    struct keys asks;
    struct aim_resolution *resolutions; /* of each ask */
    size_t resolution_count, resolution_capacity;
    struct buffer scratch;
    struct arena arena;
};

/* Release it even after a failure. */
bool aim_resolver_init(struct aim_resolver *resolver, const struct system_context *context,
                       const struct cluster *cluster, struct notices *notices, struct error *err);
void aim_resolver_release(struct aim_resolver *resolver);

/* For a job with templates, `min_vram` or `models`. Valid until the next call; NULL on failure. */
const struct aim_resolution *aim_resolve(struct aim_resolver *resolver, const struct visit *visit,
                                         struct error *err);

bool has_templates(const struct visit *visit);
