/* How AIM Engine picks one of a service's templates or profiles. */
#pragma once

#include "system/aim/hardware.h"

/* Why a candidate was dropped, in the order of the filters; then how the rest ranked. */
enum aim_verdict {
    AIM_NOT_READY,
    AIM_MANUAL_ONLY,
    AIM_UNOPTIMIZED,
    AIM_OVERRIDES_NOT_MATCHED,
    AIM_GPU_NOT_IN_CLUSTER,
    AIM_OUTSCOPED,
    AIM_LOWER_RANK,
    AIM_TIED,
    AIM_BEST_MATCH
};

struct aim_candidate {
    const struct aim_template *item;
    struct aim_match match;
    enum aim_verdict verdict;
};

/* What the service asks for. NULL or 0 asks nothing. */
struct aim_wishes {
    const char *metric, *precision, *accelerators;
    int32_t count;
    const char *minimum_type; /* of profiles */
    bool allow_unoptimized;
    bool by_name; /* it names its one template, which passes the filters on type */
};

/* Gives each candidate its verdict, and returns the winner or NULL. Among profiles a tie has a
 * winner too; the others in it are AIM_TIED. */
const struct aim_candidate *aim_select(struct aim_candidate *candidates, size_t count,
                                       const struct aim_wishes *wishes);
const char *aim_verdict_name(enum aim_verdict verdict);
