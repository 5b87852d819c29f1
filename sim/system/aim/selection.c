#include "system/aim/selection.h"

#include "system/definition.h"

#include <limits.h>

const char *aim_verdict_name(enum aim_verdict verdict)
{
    static const char *const names[] = {
        [AIM_NOT_READY] = "not Ready",
        [AIM_MANUAL_ONLY] = "manualSelectionOnly",
        [AIM_UNOPTIMIZED] = "UnoptimizedTemplateFiltered",
        [AIM_OVERRIDES_NOT_MATCHED] = "ServiceOverridesNotMatched",
        [AIM_GPU_NOT_IN_CLUSTER] = "RequiredGPUNotInCluster",
        [AIM_OUTSCOPED] = "hidden by a namespace's or by a profile",
        [AIM_LOWER_RANK] = "LowerPreferenceRank",
        [AIM_TIED] = "tied",
        [AIM_BEST_MATCH] = "BestMatch",
    };
    return names[verdict];
}

static bool type_allowed(const struct aim_template *item, const struct aim_wishes *wishes)
{
    if (wishes->by_name || wishes->allow_unoptimized || !item->type)
        return true;
    if (item->is_profile)
        return aim_rank(item->type, AIM_TYPES) <= aim_rank(wishes->minimum_type, AIM_TYPES);
    return !one_of(item->type, "preview|unoptimized");
}

static bool meets_overrides(const struct aim_template *item, const struct aim_wishes *wishes)
{
    return (!wishes->metric || one_of(item->metric, wishes->metric)) &&
           (!wishes->precision || one_of(item->precision, wishes->precision)) &&
           (!wishes->count || (!item->cpu_only && item->count == wishes->count)) &&
           (!wishes->accelerators ||
            aim_same_accelerator(item->accelerators, wishes->accelerators));
}

static enum aim_verdict filter(const struct aim_candidate *candidate,
                               const struct aim_wishes *wishes)
{
    const struct aim_template *item = candidate->item;
    if (!item->ready)
        return AIM_NOT_READY;
    if (item->manual_only && !wishes->by_name)
        return AIM_MANUAL_ONLY;
    if (!type_allowed(item, wishes))
        return AIM_UNOPTIMIZED;
    if (!meets_overrides(item, wishes))
        return AIM_OVERRIDES_NOT_MATCHED;
    return candidate->match.available ? AIM_LOWER_RANK : AIM_GPU_NOT_IN_CLUSTER;
}

/* Profiles have replaced templates, and within either a namespace's hide the cluster's. */
static int scope_of(const struct aim_template *item)
{
    return 2 * item->is_profile + item->in_namespace;
}

enum { KEY_COUNT = 7 };

static void rank_keys(const struct aim_candidate *candidate, unsigned keys[KEY_COUNT])
{
    const struct aim_template *item = candidate->item;
    bool profile = item->is_profile;
    keys[0] = profile && !item->primary;
    keys[1] = aim_rank(item->type, AIM_TYPES);
    keys[2] = candidate->match.preference;
    keys[3] = aim_rank(item->metric, AIM_METRICS);
    keys[4] = aim_rank(item->precision, AIM_PRECISIONS);
    keys[5] = profile && item->count ? (unsigned)item->count : UINT_MAX;
    keys[6] = profile && item->cpu_only;
}

/* Below 0 if `a` is the better. */
static int compare(const struct aim_candidate *a, const struct aim_candidate *b)
{
    unsigned a_keys[KEY_COUNT], b_keys[KEY_COUNT];
    rank_keys(a, a_keys);
    rank_keys(b, b_keys);
    for (size_t i = 0; i < KEY_COUNT; i++)
        if (a_keys[i] != b_keys[i])
            return a_keys[i] < b_keys[i] ? -1 : 1;
    if (!a->item->is_profile)
        return 0;
    return ps_version_compare(b->item->version ? b->item->version : "0",
                              a->item->version ? a->item->version : "0");
}

const struct aim_candidate *aim_select(struct aim_candidate *candidates, size_t count,
                                       const struct aim_wishes *wishes)
{
    if (!count)
        return NULL;
    struct aim_candidate *end = candidates + count, *best = NULL;
    int scope = 0;
    for (struct aim_candidate *each = candidates; each < end; each++) {
        each->verdict = filter(each, wishes);
        if (each->verdict == AIM_LOWER_RANK && scope_of(each->item) > scope)
            scope = scope_of(each->item);
    }
    for (struct aim_candidate *each = candidates; each < end; each++) {
        if (each->verdict == AIM_LOWER_RANK && scope_of(each->item) < scope)
            each->verdict = AIM_OUTSCOPED;
        if (each->verdict != AIM_LOWER_RANK)
            continue;
        int order = best ? compare(each, best) : -1;
        if (order < 0 || (order == 0 && strcmp(each->item->name, best->item->name) < 0))
            best = each;
    }
    if (!best)
        return NULL;

    size_t tied = 0;
    for (struct aim_candidate *each = candidates; each < end; each++) {
        if (each->verdict == AIM_LOWER_RANK && compare(each, best) == 0) {
            each->verdict = AIM_TIED;
            tied++;
        }
    }
    if (tied > 1 && !best->item->is_profile)
        return NULL;
    best->verdict = AIM_BEST_MATCH;
    return best;
}
