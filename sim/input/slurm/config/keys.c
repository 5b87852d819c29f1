#include "input/slurm/config/keys.h"

#include "input/values/scan.h"
#include "input/values/units.h"

#include <strings.h>

enum { KEY_BYTES = 64 };

const struct slurm_key irrelevant_key = {.name = "", .read = read_nothing, .is_list = true};

static bool is_irrelevant(const struct key_table *table, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = table->irrelevant; *at; at += *at == '|') {
        size_t span = strcspn(at, "|");
        if (span == length && strncasecmp(at, name, length) == 0)
            return true;
        at += span;
    }
    return false;
}

const struct slurm_key *key_find(const struct key_table *table, const char *name,
                                 struct suggestion *nearest)
{
    char plain[KEY_BYTES] = "";
    for (size_t length = 0; *name && length + 1 < sizeof plain; name++)
        if (*name != ' ')
            plain[length++] = (char)(*name == '-' ? '_' : *name);
    for (size_t i = 0; i < table->count; i++) {
        const struct slurm_key *key = &table->keys[i];
        if (same_any_case(key->name, plain) || (key->synonyms && text_among(plain, key->synonyms)))
            return key;
    }
    if (is_irrelevant(table, plain))
        return &irrelevant_key;
    for (size_t i = 0; nearest && i < table->count; i++)
        suggestion_offer(nearest, table->keys[i].name);
    return NULL;
}

void *key_field(const struct reading *reading)
{
    return (char *)reading->target + reading->setting->key->offset;
}

const char *not_modelled(struct reading *reading, const char *part)
{
    struct omissions *omissions = &reading->omissions;
    const struct draft_entry *entry = reading->entry;
    SCOPED(buffer) text = {0};
    buffer_add(&text, reading->setting->key->name);
    if (part)
        buffer_format(&text, "=%.40s", part);
    uint32_t number = keys_add_text(&omissions->texts, text.text);
    if (number == omissions->count)
        APPEND(omissions->items, omissions->count, omissions->capacity,
               (struct omission){.first = entry->user ? entry->user : entry->name});
    omissions->items[number].entries++;
    return NULL;
}

static const char *read_setting(struct reading *reading, const struct setting *setting)
{
    const struct slurm_key *key = setting->key;
    reading->setting = setting;
    const char *point = strrchr(setting->value, '.');
    if (point && strlen(point + 1) == 3 && strspn(point + 1, "0123456789") == 3 &&
        (key->read == read_count || key->read == read_limit ||
         text_among(key->name, "share|rawusage")))
        return "seems to have a thousands mark; write the plain number";
    if (key->read)
        return key->read(reading, setting->value);
    if (is_unset(setting->value) || (key->inert && text_among(setting->value, key->inert)))
        return NULL;
    return not_modelled(reading, reading->table == &cluster_keys ? setting->value : NULL);
}

static struct slurm_limits kept_limits(const struct reading *reading)
{
    struct slurm_limit items[LIMIT_SCOPES * MAX_TRES];
    size_t count = 0;
    for (enum slurm_limit_scope scope = 0; scope < LIMIT_SCOPES; scope++)
        for (uint32_t tres = 0; tres < reading->site->config.tres_count; tres++)
            if (reading->limits[scope][tres] >= 0 &&
                (!reading->limits_are_relative || tres == TRES_JOBS || tres == TRES_WALL))
                items[count++] = (struct slurm_limit){scope, tres, reading->limits[scope][tres]};
    return (struct slurm_limits){
        count ? arena_duplicate(reading->arena, items, count, sizeof *items) : NULL, count};
}

bool read_entry(struct reading *reading, const struct draft_entry *entry, void *target,
                struct slurm_limits *limits, struct error *err)
{
    reading->entry = entry;
    reading->target = target;
    reading->limits_are_relative = false;
    memset(reading->limits, -1, sizeof reading->limits);
    for (const struct setting *setting = entry->first; setting; setting = setting->next) {
        const char *problem = read_setting(reading, setting);
        /* Slurm starts despite a bad scheduler parameter, so real files have them. */
        if (problem && reading->table == &parameter_keys && !setting->override)
            notices_add(&reading->draft->notices, "TextLeftOut",
                        "%s:%u: %s takes its default, as in Slurm, since \"%.40s\" %s",
                        base_name(setting->origin.file), setting->origin.line, setting->key->name,
                        setting->value, problem);
        else if (!value_ok(problem, setting->origin,
                           setting->override ? setting->override : setting->key->name,
                           setting->value, err))
            return false;
    }
    if (limits)
        *limits = kept_limits(reading);
    return true;
}

void reading_release(struct reading *reading)
{
    enum { MOST_NAMED = 40 };
    struct omissions *omissions = &reading->omissions;
    SCOPED(buffer) list = {0};
    for (size_t i = 0; i < MIN(omissions->count, MOST_NAMED); i++) {
        struct omission omission = omissions->items[i];
        buffer_format(&list, "%s%s", i ? ", " : "", omissions->texts.items[i]);
        if (omission.first && omission.entries > 1)
            buffer_format(&list, " (%.40s and %zu more)", omission.first, omission.entries - 1);
        else if (omission.first)
            buffer_format(&list, " (%.40s)", omission.first);
    }
    if (list.length)
        notices_add(&reading->draft->notices, "NotModelled",
                    "these settings of %s are not modelled, so real waits may differ: %s%s",
                    reading->table->what, list.text,
                    omissions->count > MOST_NAMED ? ", and more" : "");
    keys_release(&omissions->texts);
    free(omissions->items);
}
