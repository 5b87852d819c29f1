/* A profile's `pluginConfig`. */
#include "system/kubernetes/reading.h"

#include "input/kubernetes/resources.h"
#include "input/kubernetes/rules/terms.h"

enum { MAX_PERCENT = 100, MAX_SHAPE_SCORE = 10 };

static bool refuse(const struct config_reading *reading, const struct value *where,
                   const char *problem, struct error *err)
{
    return fail_at(err, (struct origin){reading->file, where->line}, where->key, "%s", problem);
}

static bool counts_devices(const char *name)
{
    enum resource_role role = resource_meaning(name).role;
    return role == ROLE_DEVICES || role == ROLE_SHARES;
}

static bool read_resources(struct config_reading *reading, const struct value *list,
                           struct ps_scored_resources *resources, struct error *err)
{
    if (!config_list(reading, list, err))
        return false;
    if (elements_of(list))
        resources->count = 0;
    for (const struct value *item = elements_of(list); item; item = item->next) {
        const char *name = text_or_empty(value_get(item, "name"));
        int32_t weight = 1;
        if (!*name || resources->count == PS_MAX_SCORED_RESOURCES)
            return refuse(reading, list, "give each resource a name, and list at most 32", err);
        if (!config_keys(reading, item, "name|weight", err) ||
            !config_whole(reading, value_get(item, "weight"), 0, MAX_PERCENT, &weight, err))
            return false;
        resources->items[resources->count++] = (struct ps_scored_resource){
            arena_text(reading->arena, name), MAX(weight, 1), counts_devices(name)};
    }
    return true;
}

/* Straight lines join the points, and the ends are level. */
static bool read_shape(struct config_reading *reading, const struct value *strategy,
                       struct error *err)
{
    const struct value *shape = value_at(strategy, "requestedToCapacityRatio.shape");
    int32_t last = -1, last_score = 0;
    if (!config_list(reading, shape, err))
        return false;
    for (const struct value *point = elements_of(shape); point; point = point->next) {
        int32_t at = 0, score = 0;
        if (!config_keys(reading, point, "utilization|score", err) ||
            !config_whole(reading, value_get(point, "utilization"), 0, MAX_PERCENT, &at, err) ||
            !config_whole(reading, value_get(point, "score"), 0, MAX_SHAPE_SCORE, &score, err))
            return false;
        if (at <= last)
            return refuse(reading, shape, "the points are out of order; let utilization rise", err);
        score *= MAX_PERCENT / MAX_SHAPE_SCORE;
        for (int32_t used = last + 1; used <= MAX_PERCENT; used++)
            reading->scores->ratio_scores[used] =
                (uint8_t)(last < 0 || used > at
                              ? score
                              : last_score + (score - last_score) * (used - last) / (at - last));
        last = at;
        last_score = score;
    }
    return last >= 0 || refuse(reading, strategy,
                               "RequestedToCapacityRatio needs points; list them under "
                               "requestedToCapacityRatio.shape",
                               err);
}

static bool read_fit(struct config_reading *reading, const struct value *args, struct error *err)
{
    const struct value *strategy = value_get(args, "scoringStrategy");
    const char *type = value_text(strategy, "type");
    if (!config_keys(reading, args, "apiVersion|kind|scoringStrategy", err) ||
        !config_keys(reading, strategy, "type|resources|requestedToCapacityRatio", err) ||
        !read_resources(reading, value_get(strategy, "resources"), &reading->scores->fit, err))
        return false;
    if (same_text(type, "RequestedToCapacityRatio")) {
        reading->scores->strategy = PS_CAPACITY_RATIO;
        return read_shape(reading, strategy, err);
    }
    if (same_text(type, "MostAllocated"))
        reading->scores->strategy = PS_MOST_ALLOCATED;
    else if (members_of(strategy) && !same_text(type, "LeastAllocated"))
        return refuse(reading, strategy,
                      "its type is missing or unknown; use LeastAllocated, MostAllocated or "
                      "RequestedToCapacityRatio",
                      err);
    return true;
}

static bool read_balance(struct config_reading *reading, const struct value *args,
                         struct error *err)
{
    return config_keys(reading, args, "apiVersion|kind|resources", err) &&
           read_resources(reading, value_get(args, "resources"), &reading->scores->balance, err);
}

static bool read_pod_affinity(struct config_reading *reading, const struct value *args,
                              struct error *err)
{
    reading->scores->ignores_others_preferences =
        is_true(value_text(args, "ignorePreferredTermsOfExistingPods"));
    return config_keys(reading, args,
                       "apiVersion|kind|hardPodAffinityWeight|ignorePreferredTermsOfExistingPods",
                       err) &&
           config_whole(reading, value_get(args, "hardPodAffinityWeight"), 0, MAX_PERCENT,
                        &reading->scores->hard_affinity_weight, err);
}

static bool read_spread(struct config_reading *reading, const struct value *args, struct error *err)
{
    struct kube_profile *profile = reading->profile;
    const struct value *list = value_get(args, "defaultConstraints");
    const char *type = value_text(args, "defaultingType");
    if (!config_keys(reading, args, "apiVersion|kind|defaultingType|defaultConstraints", err) ||
        !config_list(reading, list, err))
        return false;
    if (!same_text(type, "List"))
        return ((!type || same_text(type, "System")) && !elements_of(list)) ||
               refuse(reading, args,
                      "write defaultingType: List with defaultConstraints, or System with none",
                      err);
    profile->default_spread_count = 0;
    for (const struct value *item = elements_of(list); item; item = item->next) {
        struct ps_term term;
        if (profile->default_spread_count == MAX_DEFAULT_CONSTRAINTS ||
            !read_spread_term(item, &term))
            return refuse(reading, list,
                          "list at most 16, each with a topologyKey, a maxSkew above 0, and "
                          "DoNotSchedule or ScheduleAnyway",
                          err);
        term.topology_key = arena_text(reading->arena, term.topology_key);
        profile->default_spread[profile->default_spread_count++] = term;
    }
    return true;
}

bool config_plugin_args(struct config_reading *reading, const struct value *list, struct error *err)
{
    static const struct {
        const char *name;
        bool (*read)(struct config_reading *reading, const struct value *args, struct error *err);
    } readers[] = {{"NodeResourcesFit", read_fit},
                   {"NodeResourcesBalancedAllocation", read_balance},
                   {"InterPodAffinity", read_pod_affinity},
                   {"PodTopologySpread", read_spread}};
    if (!config_list(reading, list, err))
        return false;
    for (const struct value *item = elements_of(list); item; item = item->next) {
        const char *name = text_or_empty(value_get(item, "name"));
        const struct value *args = value_get(item, "args");
        size_t known = 0;
        while (known < COUNT_OF(readers) && !same_text(readers[known].name, name))
            known++;
        if (!config_keys(reading, item, "name|args", err) ||
            (known < COUNT_OF(readers) && !readers[known].read(reading, args, err)))
            return false;
        for (const struct value *arg = members_of(args); arg && known == COUNT_OF(readers);
             arg = arg->next)
            if (!same_text(arg->key, "apiVersion") && !same_text(arg->key, "kind"))
                config_unmodelled(reading, arg, "%.60s of \"%.60s\"", arg->key, name);
    }
    return true;
}
