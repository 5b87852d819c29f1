#include "replay/queues/slurm/accounts/fair_share.h"

/* An account with Fairshare=parent is no level of the tree: its children count as its parent's. */
static bool takes_part(const struct slurm_association *association)
{
    return association->parent != SLURM_NONE &&
           (association->user || !association->shares_of_parent);
}

void fair_share_init(struct fair_share *share, const struct raw_usage *usage)
{
    const struct slurm_association *all = usage->site->associations;
    uint32_t count = (uint32_t)usage->site->association_count;
    struct share_level *levels = allocate(count, sizeof *levels);
    *share = (struct fair_share){.usage = usage,
                                 .levels = levels,
                                 .children = allocate(count, sizeof *share->children),
                                 .factors = allocate(count, sizeof *share->factors)};
    FREED double *shares_below = allocate(count, sizeof *shares_below);
    for (uint32_t i = 1; i < count; i++) {
        uint32_t parent = all[i].parent;
        levels[i].parent = parent && !takes_part(&all[parent]) ? levels[parent].parent : parent;
        levels[levels[i].parent].count += takes_part(&all[i]);
        shares_below[levels[i].parent] += all[i].shares_of_parent ? 0 : all[i].shares;
        share->users += all[i].user != NULL;
    }
    for (uint32_t i = 0, first = 0; i < count; i++) {
        levels[i].first = first;
        first += levels[i].count;
        levels[i].count = 0;
    }
    for (uint32_t i = 1; i < count; i++) {
        struct share_level *parent = &levels[levels[i].parent];
        if (takes_part(&all[i]))
            share->children[parent->first + parent->count++] = i;
        if (all[i].shares && !all[i].shares_of_parent)
            levels[i].part = all[i].shares / shares_below[levels[i].parent];
    }
}

void fair_share_release(struct fair_share *share)
{
    FREE_ALL(share->levels, share->children, share->factors);
}

/* ---- Fair Tree --------------------------------------------------------------------------- */

/* Among equals, users go before accounts. */
static bool goes_before(const struct fair_share *share, uint32_t a, uint32_t b)
{
    const struct slurm_association *all = share->usage->site->associations;
    double first = share->levels[a].level_fs, second = share->levels[b].level_fs;
    if (first != second)
        return first > second;
    return !all[a].user == !all[b].user ? a < b : all[a].user != NULL;
}

/* By insertion, as the order changes little from one period to the next. */
static void sort_children(struct fair_share *share, const struct share_level *level)
{
    uint32_t *children = &share->children[level->first];
    for (uint32_t i = 1; i < level->count; i++) {
        uint32_t child = children[i], at = i;
        for (; at && goes_before(share, child, children[at - 1]); at--)
            children[at] = children[at - 1];
        children[at] = child;
    }
}

struct tree_visit {
    uint32_t association;
    bool tied; /* with whoever was ranked before it */
};

/* Users are ranked depth first, and a user's factor is its rank over the number of users. */
static void rank_by_fair_tree(struct fair_share *share)
{
    const struct site *site = share->usage->site;
    for (size_t i = 1; i < site->association_count; i++) {
        struct share_level *level = &share->levels[i];
        double above = share->usage->of[level->parent].raw;
        double used = above > 0 ? share->usage->of[i].raw / above : 0;
        bool leads = site->associations[i].shares_of_parent || (level->part > 0 && used <= 0);
        level->level_fs = leads ? (double)INFINITY : level->part > 0 ? level->part / used : 0;
    }
    FREED struct tree_visit *stack = reallocate(NULL, site->association_count, sizeof *stack);
    size_t depth = 1;
    stack[0] = (struct tree_visit){0};
    for (uint32_t left = share->users, rank = left; depth;) {
        struct tree_visit visit = stack[--depth];
        const struct share_level *level = &share->levels[visit.association];
        if (site->associations[visit.association].user) {
            rank = visit.tied ? rank : left;
            share->factors[visit.association] = (double)rank / share->users;
            left--;
        }
        sort_children(share, level);
        const uint32_t *children = &share->children[level->first];
        for (uint32_t i = level->count; i-- > 0;)
            stack[depth++] =
                (struct tree_visit){children[i], i ? share->levels[children[i]].level_fs ==
                                                         share->levels[children[i - 1]].level_fs
                                                   : visit.tied};
    }
}

/* ---- The classic formula ----------------------------------------------------------------- */

static void weigh_classically(struct fair_share *share)
{
    const struct site *site = share->usage->site;
    double all = share->usage->of[0].raw;
    share->levels[0].shares = share->levels[0].effective_use = 1;
    for (size_t i = 1; i < site->association_count; i++) {
        struct share_level *level = &share->levels[i];
        const struct share_level *parent = &share->levels[level->parent];
        double used = all > 0 ? fmin(share->usage->of[i].raw / all, 1) : 0;
        double part = site->associations[i].shares_of_parent ? 1 : level->part;
        level->shares = parent->shares * part;
        level->effective_use = level->parent ? used + (parent->effective_use - used) * part : used;
        share->factors[i] = level->shares > 0 ? exp2(-level->effective_use / level->shares) : 0;
    }
}

void fair_share_update(struct fair_share *share)
{
    if (share->usage->site->config.priority.no_fair_tree)
        weigh_classically(share);
    else
        rank_by_fair_tree(share);
}
