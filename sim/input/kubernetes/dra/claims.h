/* A pod's resourceClaims, as demand. */
#pragma once

#include "input/kubernetes/dra/objects.h"
#include "input/kubernetes/pods/pod.h"

/* For the reader of one file, whose own objects will be `objects`. */
struct claim_reader *claim_reader_new(const struct pod_reader *reader, struct dra_objects *objects);

/* Gives notice of the allocated claims that no running pod has. */
void claim_reader_finish(struct pod_reader *reader);

/* What a pod's claims come to, beside their parts. It points into the reader. */
struct claimed {
    const char *models, *device_rules;
    const char *node;    /* where a claim that it shares is allocated */
    const char *devices; /* as job_detail.devices */
    const struct ps_resource *resources;
    size_t resource_count;
    bool shares_claims; /* its further copies would take less */
};

/* Adds to `parts`. A claim that an earlier pod has taken adds nothing. */
bool add_claims(struct pod_reader *reader, const struct pod *pod, struct gpu_parts *parts,
                struct claimed *claimed, struct error *err);
