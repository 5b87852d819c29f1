/* Options that change one setting of the files: KEY, PARAMETER, partition/NAME/KEY, qos/NAME/KEY,
 * account/NAME/KEY, user/NAME/KEY and user/ACCOUNT/NAME/KEY. */
#include "input/slurm/config/keys.h"

#include "input/values/scan.h"

enum { MOST_PARTS = 4 };

struct override {
    const struct key_table *table;
    const char *name, *user; /* of the entry; `name` is NULL for a user in any account */
    struct setting setting;  /* with no key if the option is no override */
};

static struct override parse_name(const char *text, struct arena *arena, struct suggestion *nearest)
{
    const char *parts[MOST_PARTS + 1] = {0};
    size_t count = 0;
    for (const char *at = text; at && count <= MOST_PARTS; count++) {
        size_t length = strcspn(at, "/");
        if (!length)
            return (struct override){0};
        parts[count] = arena_text_n(arena, at, length);
        at = at[length] ? at + length + 1 : NULL;
    }
    struct override found = {.name = parts[1]};
    if (count == 1) {
        found.table = key_find(&cluster_keys, text, nearest) ? &cluster_keys : &parameter_keys;
    } else if (same_any_case(parts[0], "user") && (count == 3 || count == 4)) {
        found = (struct override){&association_keys, count == 4 ? parts[1] : NULL,
                                  .user = parts[count - 2]};
    } else if (count == 3) {
        found.table = same_any_case(parts[0], "partition") ? &partition_keys
                      : same_any_case(parts[0], "qos")     ? &qos_keys
                      : same_any_case(parts[0], "account") ? &association_keys
                                                           : NULL;
    }
    if (count > 1 && nearest) {
        static const char *const forms[] = {"partition/NAME/KEY", "qos/NAME/KEY",
                                            "account/NAME/KEY", "user/NAME/KEY"};
        struct suggestion part = {.typed = found.table ? parts[count - 1] : parts[0]};
        if (found.table)
            (void)key_find(found.table, part.typed, &part);
        for (size_t i = 0; !found.table && i < COUNT_OF(forms); i++)
            if (lower_case(*text) == *forms[i])
                part.best = forms[i];
        nearest->best = part.best;
    }
    if (found.table)
        found.setting.key = key_find(found.table, parts[count - 1], count == 1 ? nearest : NULL);
    return found;
}

enum setting_form slurm_setting_form(const char *name, struct suggestion *nearest)
{
    SCOPED(arena) arena = {0};
    const struct slurm_key *key = parse_name(name, &arena, nearest).setting.key;
    return !key ? FORM_NONE : key->is_list ? FORM_LIST : FORM_ONE_VALUE;
}

static struct override override_at(struct draft *draft, size_t index)
{
    const struct fields *options = &draft->request->overrides;
    struct field option = options->items[index];
    struct override override = parse_name(option.name, &draft->arena, NULL);
    override.setting.value = option.value;
    override.setting.origin = options->origin;
    override.setting.override = option.name;
    if (override.setting.key == &irrelevant_key) {
        notices_add(&draft->notices, "SystemOptionIgnored",
                    "the option %.80s changes nothing that is simulated", option.name);
        override.setting.key = NULL;
    }
    if (!override.setting.key)
        override.table = NULL;
    return override;
}

static bool split_parameters(struct draft *draft, struct error *err)
{
    const struct setting *whole = entry_get(&draft->cluster, "SchedulerParameters");
    if (!whole || is_unset(whole->value))
        return true;
    SCOPED(buffer) item = {0};
    for (const char *rest = whole->value; next_listed(&rest, &item);) {
        char *equals = strchr(item.text, '=');
        if (equals)
            *equals = '\0';
        struct suggestion nearest = {.typed = item.text};
        struct setting setting = *whole;
        setting.key = key_find(&parameter_keys, item.text, &nearest);
        setting.value = equals ? equals + 1 : "yes";
        SCOPED(buffer) hint = {0};
        buffer_format(&hint, nearest.best ? "did you mean '%s'?" : "check its spelling%s",
                      nearest.best ? nearest.best : "");
        if (!setting.key && whole->override)
            return fail_at(err, whole->origin, whole->override,
                           "'%.60s' is not a scheduler parameter; %s", item.text, hint.text);
        if (!setting.key)
            notices_add(&draft->notices, "TextLeftOut",
                        "%s:%u: '%.60s' is not a known scheduler parameter, and was left out; %s",
                        base_name(whole->origin.file), whole->origin.line, item.text, hint.text);
        else if (setting.key != &irrelevant_key)
            entry_set(draft, &draft->parameters, setting);
    }
    return true;
}

static void set_each(struct draft *draft, const struct key_table *table, struct draft_entry *entry)
{
    for (size_t i = 0; i < draft->request->overrides.count; i++) {
        struct override override = override_at(draft, i);
        if (override.table == table)
            entry_set(draft, entry, override.setting);
    }
}

bool override_cluster(struct draft *draft, struct error *err)
{
    set_each(draft, &cluster_keys, &draft->cluster);
    if (!split_parameters(draft, err))
        return false;
    set_each(draft, &parameter_keys, &draft->parameters);
    return true;
}

static bool refuse_name(const struct override *override, const struct entries *entries,
                        struct error *err)
{
    struct suggestion nearest = {.typed = override->user ? override->user : override->name};
    for (size_t i = 0; i < entries->count; i++) {
        const char *known = override->user ? entries->items[i].user : entries->items[i].name;
        if (known && !same_text(known, nearest.typed))
            suggestion_offer(&nearest, known);
    }
    const struct setting *setting = &override->setting;
    if (nearest.best)
        return fail_at(err, setting->origin, setting->override,
                       "the files have no '%.60s' there; did you mean '%.60s'?", nearest.typed,
                       nearest.best);
    return fail_at(err, setting->origin, setting->override,
                   "the files have no '%.60s' there; check the name", nearest.typed);
}

/* Where no file lists them, the partitions, QOS and accounts that options name are taken to exist.
 */
static bool override_partition(struct draft *draft, const struct override *override,
                               struct error *err)
{
    const struct setting *setting = &override->setting;
    if (draft->has_partitions && !same_text(setting->key->name, "Nodes") &&
        keys_find_text(&draft->partitions.index, override->name) == KEY_NONE)
        return refuse_name(override, &draft->partitions, err);
    struct draft_entry *entry = draft_partition(draft, override->name, setting->origin, err);
    if (!entry)
        return false;
    if (same_text(setting->key->name, "Default") && !text_among(setting->value, "no|false|off|0"))
        for (size_t i = 0; i < draft->partitions.count; i++)
            entry_drop(&draft->partitions.items[i], "Default");
    /* The nodes that it loses are still known to the files, and so stay out of it. */
    const struct setting *old = entry_get(entry, setting->key->name);
    SCOPED(keys) lost = {0};
    if (old && same_text(old->key->name, "Nodes") &&
        !draft_expand(draft, old->value, old->origin, &lost, err))
        return false;
    for (size_t i = 0; i < lost.count; i++)
        (void)draft_node(draft, lost.items[i]);
    entry_set(draft, entry, *setting);
    return true;
}

static bool override_qos(struct draft *draft, const struct override *override, struct error *err)
{
    const struct setting *setting = &override->setting;
    if (draft->request->qos && keys_find_text(&draft->qos.index, override->name) == KEY_NONE)
        return refuse_name(override, &draft->qos, err);
    bool names_others = !draft->request->qos && same_text(setting->key->name, "Preempt") &&
                        !is_unset(setting->value);
    SCOPED(buffer) other = {0};
    for (const char *rest = setting->value; names_others && next_listed(&rest, &other);)
        if (!draft_qos(draft, other.text, setting->origin, err))
            return false;
    struct draft_entry *entry = draft_qos(draft, override->name, setting->origin, err);
    if (entry)
        entry_set(draft, entry, *setting);
    return entry;
}

static bool is_under(const struct draft *draft, const struct draft_entry *entry,
                     const char *account)
{
    const char *above = entry->user ? entry->name : entry->parent;
    for (size_t steps = 0; above && steps < MAX_NESTING; steps++) {
        if (same_text(above, account))
            return true;
        uint32_t number = association_number(draft, (struct draft_entry){.name = above});
        above = number == KEY_NONE ? NULL : draft->associations.items[number].parent;
    }
    return same_text(account, "root") && (entry->user || !same_text(entry->name, "root"));
}

/* sacctmgr shows what an association inherits as if it were its own. */
static void drop_inherited(struct draft *draft, const struct draft_entry *account, const char *key)
{
    const char *old = entry_text(account, key);
    if (!old || starts_with(key, "Grp") || text_among(key, "share|rawusage"))
        return;
    for (size_t i = 0; i < draft->associations.count; i++) {
        struct draft_entry *entry = &draft->associations.items[i];
        const struct setting *own = entry_get(entry, key);
        if (own && !own->override && same_text(own->value, old) && entry != account &&
            is_under(draft, entry, account->name))
            entry_drop(entry, key);
    }
}

static bool override_association(struct draft *draft, const struct override *override,
                                 struct error *err)
{
    const struct setting *setting = &override->setting;
    bool listed = draft->request->assoc || draft->request->shares, found = false;
    if (!listed && !override->name)
        return fail_at(
            err, setting->origin, setting->override,
            "no file tells the user's account; give assoc=, or write user/ACCOUNT/%.60s/%s",
            override->user, setting->key->name);
    struct draft_entry like = {override->name, override->user, .origin = setting->origin};
    if (!listed && !draft_association(draft, like, err))
        return false;
    for (size_t i = 0; i < draft->associations.count; i++) {
        struct draft_entry *entry = &draft->associations.items[i];
        if (!same_text(entry->user, override->user) ||
            (override->name && !same_text(entry->name, override->name)))
            continue;
        if (!entry->user)
            drop_inherited(draft, entry, setting->key->name);
        entry_set(draft, entry, *setting);
        found = true;
    }
    return found || refuse_name(override, &draft->associations, err);
}

bool override_entries(struct draft *draft, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < draft->request->overrides.count; i++) {
        struct override override = override_at(draft, i);
        if (override.table == &partition_keys)
            ok = override_partition(draft, &override, err);
        else if (override.table == &qos_keys)
            ok = override_qos(draft, &override, err);
        else if (override.table == &association_keys)
            ok = override_association(draft, &override, err);
    }
    return ok;
}
