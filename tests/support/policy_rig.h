/* What tests of policies need beyond the rig. */
#pragma once

#include "support/rig.h"

void rig_start_as(struct rig *rig, const char *policy, const char *argument);
void rig_expect(struct rig *rig, struct ps_request request, uint64_t weight); /* adds to the mix */
void rig_put(struct rig *rig, struct ps_request request, uint32_t node);

/* The node that the request would get. It is left unplaced. */
uint32_t rig_choice(struct rig *rig, struct ps_request request);

/* Fails unless the policy places a varied stream of jobs exactly as `other` does, on nodes with
 * every sharing strategy but on-demand MIG. */
void assert_places_like(const char *policy, const char *argument, const char *other);

static inline struct ps_request with_cores(struct ps_request request, int32_t cores)
{
    request.cpu_milli = cores * 1000;
    return request;
}
