/* The fair-share factor of each user's association: by Fair Tree, or by the classic formula. */
#pragma once

#include "replay/queues/slurm/accounts/raw_usage.h"

struct share_level {
    uint32_t parent;              /* the nearest ancestor with shares of its own */
    uint32_t first, count;        /* its children, in `children` */
    double part;                  /* of its and its siblings' shares */
    double level_fs;              /* Fair Tree's: shares over usage */
    double shares, effective_use; /* the classic formula's, as parts of the whole site's */
};

struct fair_share {
    const struct raw_usage *usage;
    struct share_level *levels;
    uint32_t *children; /* siblings together, the highest level_fs first */
    uint32_t users;
    double *factors; /* by association, from 0 to 1 */
};

void fair_share_init(struct fair_share *share, const struct raw_usage *usage);
void fair_share_release(struct fair_share *share);
void fair_share_update(struct fair_share *share);
