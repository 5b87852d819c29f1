/* What the parts that read a configuration share. */
#pragma once

#include "input/kubernetes/object.h"
#include "system/kubernetes/config.h"

struct config_reading {
    const char *file;
    struct arena *arena;
    struct kube_config *config;
    struct kube_profile *profile; /* the one at hand */
    struct ps_score_profile *scores;
};

/* Notes that something, such as "the plug-in X", is not modelled. */
void config_unmodelled(struct config_reading *reading, const struct value *where,
                       const char *format, ...) __attribute__((format(printf, 3, 4)));

/* The same for each member of the map whose key is not among "a|b". Fails unless it is a map, or
 * missing. */
bool config_keys(struct config_reading *reading, const struct value *map, const char *known,
                 struct error *err);

/* Fails unless it is a list of maps, or missing. */
bool config_list(const struct config_reading *reading, const struct value *list, struct error *err);

/* Leaves `value` alone if the member is missing. */
bool config_whole(const struct config_reading *reading, const struct value *member, int32_t least,
                  int32_t most, int32_t *value, struct error *err);

bool config_plugins(struct config_reading *reading, const struct value *plugins, struct error *err);
bool config_plugin_args(struct config_reading *reading, const struct value *list,
                        struct error *err);
