/* The GPU memory that a served model needs, by the formula in docs/methods/systems.md.
 */
#pragma once

#include "system/common/jobs.h"

#define MODEL_SIZE_FIELDS                                                                          \
    "parameters|precision|context|sequences|layers|kv_heads|head_dim|kv_precision|vision"

/* Turns a job that has `parameters` into a memory request on each of its GPUs. */
bool size_job(struct visit *visit, struct error *err);
