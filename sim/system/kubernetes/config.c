#include "system/kubernetes/reading.h"

#include "input/values/units.h"

#define KIND "KubeSchedulerConfiguration"

static bool is_missing(const struct value *value)
{
    return !value || value->kind == VALUE_NULL;
}

void config_unmodelled(struct config_reading *reading, const struct value *where,
                       const char *format, ...)
{
    struct kube_config *config = reading->config;
    if (config->remark_count > MAX_KUBE_REMARKS)
        return;
    SCOPED(buffer) what = {0};
    BUFFER_FORMAT_REST(&what, format);
    config->remarks[config->remark_count++] =
        arena_format(reading->arena, "%s:%u: %s is not modelled", base_name(reading->file),
                     where->line, what.text);
}

static bool is_among(const char *word, const char *choices)
{
    for (const char *at = choices; *at; at += *at == '|') {
        size_t length = strcspn(at, "|");
        if (strlen(word) == length && strncmp(at, word, length) == 0)
            return true;
        at += length;
    }
    return false;
}

bool config_keys(struct config_reading *reading, const struct value *map, const char *known,
                 struct error *err)
{
    for (const struct value *member = members_of(map); member; member = member->next)
        if (!is_among(member->key, known) && (member->text || member->first))
            config_unmodelled(reading, member, "the key \"%.60s\"", member->key);
    return is_missing(map) || map->kind == VALUE_MAP ||
           fail_at(err, (struct origin){reading->file, map->line}, map->key,
                   "this is not a map; write \"key: value\" lines under it, with no dash");
}

bool config_list(const struct config_reading *reading, const struct value *list, struct error *err)
{
    bool sound = is_missing(list) || list->kind == VALUE_LIST;
    for (const struct value *item = elements_of(list); item; item = item->next)
        sound &= item->kind == VALUE_MAP;
    return sound || fail_at(err, (struct origin){reading->file, list->line}, list->key,
                            "this is not a list of maps; begin each entry as \"- key: value\"");
}

bool config_whole(const struct config_reading *reading, const struct value *member, int32_t least,
                  int32_t most, int32_t *value, struct error *err)
{
    int64_t number = 0;
    if (is_missing(member))
        return true;
    if (parse_integer(text_or_empty(member), &number) || number < least || number > most)
        return fail_at(err, (struct origin){reading->file, member->line}, member->key,
                       "\"%.60s\" is not a whole number from %d to %d; correct it",
                       text_or_empty(member), least, most);
    *value = (int32_t)number;
    return true;
}

static void begin_profiles(struct kube_config *config, struct arena *arena, size_t count)
{
    enum { SOFT = PS_TERM_PREFERRED | PS_TERM_KEY_OPTIONAL };
    static const struct ps_scored_resources host = {{{"cpu", 1, false}, {"memory", 1, false}}, 2};
    config->count = count;
    config->profiles = arena_allocate(arena, count, sizeof *config->profiles);
    config->scores = arena_allocate(arena, count, sizeof *config->scores);
    for (size_t i = 0; i < count; i++) {
        config->profiles[i] = (struct kube_profile){
            .name = DEFAULT_SCHEDULER,
            .preempts = true,
            .default_spread = {{.rule = PS_TOPOLOGY_SPREAD, .flags = SOFT, .weight = 3},
                               {.topology_key = "topology.kubernetes.io/zone",
                                .rule = PS_TOPOLOGY_SPREAD,
                                .flags = SOFT,
                                .weight = 5}},
            .default_spread_count = 2};
        config->scores[i] = (struct ps_score_profile){.weights = {[PS_SCORE_FIT] = 1,
                                                                  [PS_SCORE_BALANCE] = 1,
                                                                  [PS_SCORE_TAINTS] = 3,
                                                                  [PS_SCORE_NODE_AFFINITY] = 2,
                                                                  [PS_SCORE_SPREAD] = 2,
                                                                  [PS_SCORE_POD_AFFINITY] = 2,
                                                                  [PS_SCORE_IMAGES] = 1},
                                                      .fit = host,
                                                      .balance = host,
                                                      .hard_affinity_weight = 1};
    }
}

void kube_config_default(struct kube_config *config, struct arena *arena)
{
    *config = (struct kube_config){0};
    begin_profiles(config, arena, 1);
}

static const char *profile_name(const struct value *profile)
{
    const char *name = text_or_empty(value_get(profile, "schedulerName"));
    return *name ? name : DEFAULT_SCHEDULER;
}

static bool read_profile(struct config_reading *reading, const struct value *profile, size_t index,
                         struct error *err)
{
    struct kube_config *config = reading->config;
    for (size_t i = 0; i < index; i++)
        if (same_text(config->profiles[i].name, profile_name(profile)))
            return fail_at(err, (struct origin){reading->file, profile->line}, "schedulerName",
                           "two profiles are called \"%.60s\"; rename one", profile_name(profile));
    reading->profile = &config->profiles[index];
    reading->scores = &config->scores[index];
    reading->profile->name = arena_text(reading->arena, profile_name(profile));
    return config_keys(reading, profile,
                       "schedulerName|percentageOfNodesToScore|plugins|pluginConfig", err) &&
           config_whole(reading, value_get(profile, "percentageOfNodesToScore"), 0, 100,
                        &reading->profile->percentage_scored, err) &&
           config_plugins(reading, value_get(profile, "plugins"), err) &&
           config_plugin_args(reading, value_get(profile, "pluginConfig"), err);
}

/* The keys that are passed over have no bearing on where a pod goes. */
static bool read_configuration(struct config_reading *reading, const struct value *root,
                               struct error *err)
{
    const struct value *profiles = value_get(root, "profiles");
    int32_t percentage = 0;
    size_t count = 0;
    for (const struct value *item = elements_of(profiles); item; item = item->next)
        count++;
    if (reading->config->count || count > MAX_KUBE_PROFILES)
        return fail_at(err, (struct origin){reading->file, root->line}, NULL,
                       "a file may have one " KIND ", of at most %d profiles; remove the rest",
                       MAX_KUBE_PROFILES);
    if (!config_keys(reading, root,
                     "apiVersion|kind|metadata|profiles|percentageOfNodesToScore|parallelism|"
                     "leaderElection|clientConnection|enableProfiling|enableContentionProfiling|"
                     "delayCacheUntilActive|healthzBindAddress|metricsBindAddress",
                     err) ||
        !config_list(reading, profiles, err) ||
        !config_whole(reading, value_get(root, "percentageOfNodesToScore"), 0, 100, &percentage,
                      err))
        return false;
    begin_profiles(reading->config, reading->arena, MAX(count, 1));
    for (size_t i = 0; i < reading->config->count; i++)
        reading->config->profiles[i].percentage_scored = percentage;
    size_t index = 0;
    for (int is_default = 1; is_default >= 0; is_default--)
        for (const struct value *item = elements_of(profiles); item; item = item->next)
            if (same_text(profile_name(item), DEFAULT_SCHEDULER) == is_default &&
                !read_profile(reading, item, index++, err))
                return false;
    return true;
}

static bool visit_plain(void *reading, const struct value *object, struct error *err)
{
    return !same_text(value_text(object, "kind"), KIND) || read_configuration(reading, object, err);
}

static bool read_config_map(struct config_reading *reading, const struct value *object,
                            struct error *err)
{
    for (const struct value *entry = members_of(value_get(object, "data")); entry;
         entry = entry->next) {
        if (!strstr(text_or_empty(entry), KIND))
            continue;
        struct config_reading inner = *reading;
        inner.file = arena_format(reading->arena, "%s (%.60s)", reading->file, entry->key);
        struct stream *stream =
            stream_from_memory(inner.file, entry->text, strlen(entry->text), err);
        bool ok = stream && each_object(stream, visit_plain, &inner, err);
        stream_close(stream);
        if (!ok)
            return false;
    }
    return true;
}

static bool visit_object(void *reading, const struct value *object, struct error *err)
{
    return same_text(value_text(object, "kind"), "ConfigMap")
               ? read_config_map(reading, object, err)
               : visit_plain(reading, object, err);
}

bool kube_config_read(struct stream *stream, struct arena *arena, struct kube_config *config,
                      struct error *err)
{
    struct config_reading reading = {.file = stream_name(stream), .arena = arena, .config = config};
    *config = (struct kube_config){0};
    return each_object(stream, visit_object, &reading, err) &&
           (config->count ||
            fail_at(err, (struct origin){reading.file, 0}, NULL,
                    "there is no \"kind: " KIND "\" in this file; give the file that "
                    "kube-scheduler's --config names, or its ConfigMap"));
}
