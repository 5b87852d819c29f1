#include "session/scenario.h"

#include <sys/stat.h>

#define BUILTIN_FOLDER "scenarios/"
#define BUILTIN_SUFFIX ".yaml"

static const char *const own_keys[] = {"version", "title", "description"};

/* The length of the scenario's name, which follows the folder; 0 if the asset is something else. */
static size_t builtin_name_length(const struct asset *asset)
{
    if (!starts_with(asset->path, BUILTIN_FOLDER) || !ends_with(asset->path, BUILTIN_SUFFIX))
        return 0;
    const char *name = asset->path + strlen(BUILTIN_FOLDER);
    return strchr(name, '/') ? 0 : strlen(name) - strlen(BUILTIN_SUFFIX);
}

const char *builtin_scenario_name(size_t index, struct arena *arena)
{
    for (const struct asset *asset = assets; asset->path; asset++)
        if (builtin_name_length(asset) && index-- == 0)
            return arena_text_n(arena, base_name(asset->path), builtin_name_length(asset));
    return NULL;
}

const struct asset *builtin_scenario(const char *name)
{
    SCOPED(buffer) path = {0};
    buffer_format(&path, BUILTIN_FOLDER "%s" BUILTIN_SUFFIX, name);
    return asset_find(path.text);
}

static bool locate(struct scenario *scenario, const char *name, struct arena *arena,
                   struct error *err)
{
    struct stat status;
    bool exists = stat(name, &status) == 0;
    const struct asset *asset = builtin_scenario(name);

    /* `run demo --out demo` leaves a folder of the scenario's name. */
    if (asset && !(exists && S_ISREG(status.st_mode))) {
        scenario->path = arena_format(arena, "builtin:%s", asset->path);
        return true;
    }
    scenario->path = name;
    if (exists || same_text(name, "-") || strpbrk(name, "/."))
        return true;

    struct suggestion suggestion = {.typed = name};
    const char *known;
    for (size_t i = 0; (known = builtin_scenario_name(i, arena)); i++)
        suggestion_offer(&suggestion, known);
    if (suggestion.best)
        return fail(err, "no file or built-in scenario is named '%.200s'; did you mean '%s'?", name,
                    suggestion.best);
    return fail(err, "no file or built-in scenario is named '%.200s'; see `packsim list scenarios`",
                name);
}

/* What is left of the key after the name, where "_" counts as "-"; NULL if it begins otherwise. */
static const char *after_name(const char *key, const char *name)
{
    for (; *name; key++, name++)
        if (*key != *name && !(*key == '_' && *name == '-'))
            return NULL;
    return key;
}

static bool key_names(const char *key, const struct option_spec *option)
{
    const char *rest = after_name(key, option->name);
    if (!rest || !*rest)
        return rest != NULL;
    return same_text(rest, "s") &&
           option->traits & (OPTION_REPEATED | OPTION_PAIRS | OPTION_INLINE);
}

/* The option that a key names, of one command or, with NULL, of any. */
static const struct option_spec *key_option(const struct option_set *sets,
                                            const struct option_set *only, const char *key,
                                            struct suggestion *suggestion)
{
    for (const struct option_set *set = sets; set->name; set++) {
        const struct option_spec *option;
        if (only ? set != only : !set->takes_scenario)
            continue;
        for (size_t i = 0; (option = option_set_at(*set, i)); i++) {
            if (key_names(key, option))
                return option;
            if (!(option->traits & OPTION_COMMAND_LINE_ONLY))
                suggestion_offer(suggestion, option->name);
        }
    }
    return NULL;
}

static bool check_key(const struct scenario *scenario, const struct option_set *sets,
                      const struct option_set *section, const struct value *entry,
                      struct error *err)
{
    struct origin origin = {scenario->path, entry->line};
    struct suggestion suggestion = {.typed = entry->key};
    const struct option_spec *option = key_option(sets, section, entry->key, &suggestion);
    if (option && option->traits & OPTION_COMMAND_LINE_ONLY)
        return fail_at(err, origin, entry->key,
                       "a scenario may not set this; give --%s on the command line", option->name);
    if (option) {
        for (const struct value *later = entry->next; later; later = later->next)
            if (key_names(later->key, option))
                return fail_at(err, origin, entry->key, "is given again on line %u; keep one",
                               later->line);
        return true;
    }

    for (size_t i = 0; !section && i < COUNT_OF(own_keys); i++)
        suggestion_offer(&suggestion, own_keys[i]);
    for (const struct option_set *set = sets; !section && set->name; set++)
        suggestion_offer(&suggestion, set->name);
    if (suggestion.best)
        return fail_at(err, origin, entry->key, "unknown key; did you mean '%s'?", suggestion.best);
    return fail_at(err, origin, entry->key,
                   "unknown key; the keys are the options of `packsim %s --help`",
                   section ? section->name : "COMMAND");
}

static bool check_entry(const struct scenario *scenario, const struct option_set *sets,
                        const struct value *entry, struct error *err)
{
    struct origin origin = {scenario->path, entry->line};
    for (size_t i = 0; i < COUNT_OF(own_keys); i++)
        if (same_text(entry->key, own_keys[i]))
            return entry->text || fail_at(err, origin, entry->key, "needs text as its value");

    const struct option_set *section = sets;
    while (section->name && !same_text(section->name, entry->key))
        section++;
    if (!section->takes_scenario)
        return check_key(scenario, sets, NULL, entry, err);
    if (entry->kind != VALUE_MAP)
        return fail_at(err, origin, entry->key, "needs that command's keys, indented below it");
    for (const struct value *inner = entry->first; inner; inner = inner->next)
        if (!check_key(scenario, sets, section, inner, err))
            return false;
    return true;
}

static bool check_version(const struct scenario *scenario, struct error *err)
{
    const struct value *version = value_get(scenario->root, "version");
    if (!version || !version->text)
        return true;
    struct origin origin = {scenario->path, version->line};
    char *end;
    long number = strtol(version->text, &end, 10);
    if (*end || number < 1)
        return fail_at(err, origin, "version", "'%.40s' is not a format version; write %d",
                       version->text, SCENARIO_VERSION);
    if (number > SCENARIO_VERSION)
        return fail_at(err, origin, "version",
                       "format %ld is newer than this packsim, which reads up to %d; upgrade it",
                       number, SCENARIO_VERSION);
    return true;
}

bool scenario_read(struct scenario *scenario, const char *name, const struct option_set *sets,
                   struct arena *arena, struct error *err)
{
    if (!locate(scenario, name, arena, err))
        return false;
    struct stream *stream = stream_open(scenario->path, NULL, err);
    if (!stream)
        return false;
    bool read = document_read(stream, arena, &scenario->root, err);
    stream_close(stream);
    if (!read)
        return false;
    if (scenario->root->kind != VALUE_MAP)
        return fail_at(err, (struct origin){.file = scenario->path}, NULL,
                       "not a scenario, which has lines such as `cluster: nodes.csv`; give a table "
                       "or a dump with --cluster or --workload");
    if (!check_version(scenario, err))
        return false;
    for (const struct value *entry = scenario->root->first; entry; entry = entry->next)
        if (!check_entry(scenario, sets, entry, err))
            return false;

    char *title = arena_text(arena, value_text(scenario->root, "title"));
    if (title)
        blank_controls(title);
    scenario->title = title ? title : base_name(scenario->path);
    return true;
}

static const struct value *find_key(const struct value *map, const struct option_spec *option)
{
    for (const struct value *entry = value_first(map); entry; entry = entry->next)
        if (key_names(entry->key, option))
            return entry;
    return NULL;
}

const struct value *scenario_value(const struct scenario *scenario, const char *section,
                                   const struct option_spec *option)
{
    if (option->traits & OPTION_COMMAND_LINE_ONLY)
        return NULL;
    const struct value *value =
        section ? find_key(value_get(scenario->root, section), option) : NULL;
    return value ? value : find_key(scenario->root, option);
}
