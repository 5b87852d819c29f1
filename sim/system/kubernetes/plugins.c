/* A profile's `plugins`: which are on, and their weights. What an extension point says outranks
 * what multiPoint does, and a plug-in that is listed with no weight has 1. */
#include "system/kubernetes/reading.h"

enum { NO_SCORE = -1, MAX_WEIGHT = 1000000 };

/* The default plug-ins. Those that filter here do so whatever the configuration says. */
static const struct plugin {
    const char *name;
    int score;
    bool filters;
} plugins[] = {
    {"NodeResourcesFit", PS_SCORE_FIT, true},
    {"NodeResourcesBalancedAllocation", PS_SCORE_BALANCE, false},
    {"TaintToleration", PS_SCORE_TAINTS, true},
    {"NodeAffinity", PS_SCORE_NODE_AFFINITY, true},
    {"PodTopologySpread", PS_SCORE_SPREAD, true},
    {"InterPodAffinity", PS_SCORE_POD_AFFINITY, true},
    {"ImageLocality", PS_SCORE_IMAGES, false},
    {"NodePorts", NO_SCORE, true},
    {"NodeName", NO_SCORE, true},
    {"NodeUnschedulable", NO_SCORE, true},
    {"DefaultPreemption", NO_SCORE, false},
    {"PrioritySort", NO_SCORE, false},
    {"DefaultBinder", NO_SCORE, false},
    {"SchedulingGates", NO_SCORE, false},
    {"DynamicResources", NO_SCORE, false},
    {"VolumeBinding", NO_SCORE, false},
    {"VolumeRestrictions", NO_SCORE, false},
    {"VolumeZone", NO_SCORE, false},
    {"NodeVolumeLimits", NO_SCORE, false},
};

static const struct value *entry_named(const struct value *point, const char *list,
                                       const char *name)
{
    const struct value *entry = elements_of(value_get(point, list));
    while (entry && !same_text(value_text(entry, "name"), name))
        entry = entry->next;
    return entry;
}

static bool is_on(const struct value *point, const char *name, bool otherwise)
{
    return entry_named(point, "enabled", name) ||
           (otherwise && !entry_named(point, "disabled", name) &&
            !entry_named(point, "disabled", "*"));
}

static bool is_on_at(const struct value *all, const char *point, const char *name)
{
    return is_on(value_get(all, point), name, is_on(value_get(all, "multiPoint"), name, true));
}

static bool check_entries(struct config_reading *reading, const struct value *list,
                          struct error *err)
{
    for (const struct value *entry = elements_of(list); entry; entry = entry->next) {
        const char *name = text_or_empty(value_get(entry, "name"));
        size_t known = 0;
        while (known < COUNT_OF(plugins) && !same_text(plugins[known].name, name))
            known++;
        if (known == COUNT_OF(plugins) && !same_text(name, "*"))
            config_unmodelled(reading, entry, "the plug-in \"%.60s\"", name);
        if (!config_keys(reading, entry, "name|weight", err))
            return false;
    }
    return config_list(reading, list, err);
}

static bool read_weight(struct config_reading *reading, const struct value *all,
                        const struct plugin *plugin, struct error *err)
{
    int32_t *weight = &reading->scores->weights[plugin->score];
    const struct value *entry = entry_named(value_get(all, "score"), "enabled", plugin->name);
    entry = entry ? entry : entry_named(value_get(all, "multiPoint"), "enabled", plugin->name);
    if (entry)
        *weight = 1;
    if (!config_whole(reading, value_get(entry, "weight"), 0, MAX_WEIGHT, weight, err))
        return false;
    *weight = is_on_at(all, "score", plugin->name) ? MAX(*weight, 1) : 0;
    return true;
}

bool config_plugins(struct config_reading *reading, const struct value *all, struct error *err)
{
    if (!config_keys(reading, all,
                     "multiPoint|preEnqueue|queueSort|preFilter|filter|postFilter|preScore|score|"
                     "reserve|permit|preBind|bind|postBind",
                     err))
        return false;
    for (const struct value *point = members_of(all); point; point = point->next)
        if (!config_keys(reading, point, "enabled|disabled", err) ||
            !check_entries(reading, value_get(point, "enabled"), err) ||
            !check_entries(reading, value_get(point, "disabled"), err))
            return false;
    for (const struct plugin *plugin = plugins; plugin < plugins + COUNT_OF(plugins); plugin++) {
        if (plugin->filters && !is_on_at(all, "filter", plugin->name))
            config_unmodelled(reading, all, "turning off the filter of %s", plugin->name);
        if (plugin->score != NO_SCORE && !read_weight(reading, all, plugin, err))
            return false;
    }
    reading->profile->preempts = is_on_at(all, "postFilter", "DefaultPreemption");
    return true;
}
