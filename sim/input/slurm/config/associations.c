/* The tree of accounts and users, with parents before their children. */
#include "input/slurm/config/parts.h"

#define ROOT "root"

struct tree {
    struct reading *reading;
    struct association_target *built;
    size_t count;
    uint32_t *places; /* of each entry in `built`, plus 1; 0 until it is there */
};

static struct draft_entry parent_of(const struct draft_entry *entry)
{
    const char *account = entry->user ? entry->name : entry->parent ? entry->parent : ROOT;
    return (struct draft_entry){.name = account, .origin = entry->origin};
}

static bool is_root(const struct draft_entry *entry)
{
    return !entry->user && same_text(entry->name, ROOT);
}

/* An export may be of some accounts or users only. */
static bool add_missing_parents(struct draft *draft, struct error *err)
{
    size_t listed = draft->associations.count;
    for (size_t i = 0; i < draft->associations.count; i++)
        if (!draft_association(draft, parent_of(&draft->associations.items[i]), err))
            return false;
    for (size_t i = listed;
         (draft->request->assoc || draft->request->shares) && i < draft->associations.count; i++)
        if (!is_root(&draft->associations.items[i]))
            notices_add(&draft->notices, "Assumption",
                        "the account %.60s has no row of its own, so it has one share and no limit",
                        draft->associations.items[i].name);
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_NESTING
static bool place(struct tree *tree, uint32_t number, size_t depth, struct error *err)
{
    struct reading *reading = tree->reading;
    const struct draft_entry *entry = &reading->draft->associations.items[number];
    if (tree->places[number])
        return true;
    if (depth == MAX_NESTING)
        return fail_at(err, entry->origin, NULL,
                       "the account %.60s is its own ancestor, or more than %d deep; check the "
                       "parents",
                       entry->name, MAX_NESTING);
    struct association_target target = {
        .association = {.account = arena_text(reading->arena, entry->name),
                        .user = arena_text(reading->arena, entry->user),
                        .partition = arena_text(reading->arena, entry->partition),
                        .parent = SLURM_NONE,
                        .shares = 1}};
    if (!is_root(entry)) {
        uint32_t parent = association_number(reading->draft, parent_of(entry));
        if (!place(tree, parent, depth + 1, err))
            return false;
        target.association.parent = tree->places[parent] - 1;
        const struct association_target *above = &tree->built[target.association.parent];
        target.association.priority = above->association.priority;
        target.default_qos = above->default_qos;
        target.allowed_qos = above->allowed_qos;
    }
    if (!read_entry(reading, entry, &target, &target.association.limits, err))
        return false;
    tree->built[tree->count++] = target;
    tree->places[number] = (uint32_t)tree->count;
    return true;
}

static const char *default_qos_of(const struct association_target *target)
{
    if (target->default_qos)
        return target->default_qos;
    return target->allowed_qos && !strchr(target->allowed_qos, ',') ? target->allowed_qos
                                                                    : "normal";
}

/* Without parents, a nested tree still shows: it has accounts that hold no user. */
static void note_flat_tree(struct draft *draft, const struct tree *tree)
{
    FREED bool *has_children = allocate(tree->count, sizeof *has_children);
    for (size_t i = 1; i < tree->count; i++)
        has_children[tree->built[i].association.parent] = true;
    size_t accounts = 0, empty = 0;
    for (size_t i = 1; i < tree->count; i++) {
        accounts += !tree->built[i].association.user;
        empty += !tree->built[i].association.user && !has_children[i];
    }
    if (accounts > 1)
        notices_add(&draft->notices, "Assumption",
                    "no file shows the accounts' parents, so all %zu are taken to be under root%s; "
                    "give shares=, or export with sacctmgr -P show assoc tree",
                    accounts, empty ? ", though some hold no user and may hold accounts" : "");
}

bool build_associations(struct reading *reading, struct error *err)
{
    struct draft *draft = reading->draft;
    if (!add_missing_parents(draft, err))
        return false;
    size_t count = draft->associations.count;
    FREED struct association_target *built = allocate(count + 1, sizeof *built);
    FREED uint32_t *places = allocate(count + 1, sizeof *places);
    struct tree tree = {.reading = reading, .built = built, .places = places};
    for (uint32_t i = 0; i < count; i++)
        if (!place(&tree, i, 0, err))
            return false;

    struct slurm_association *associations =
        arena_allocate(reading->arena, count + 1, sizeof *associations);
    const char **default_qos =
        (const char **)arena_allocate(reading->arena, count + 1, sizeof *default_qos);
    for (size_t i = 0; i < count; i++) {
        associations[i] = built[i].association;
        default_qos[i] = arena_text(reading->arena, default_qos_of(&built[i]));
        uint32_t qos = keys_find_text(&draft->qos.index, default_qos[i]);
        associations[i].default_qos = qos == KEY_NONE ? SLURM_NONE : qos;
    }
    if (draft->request->assoc && !draft->has_tree)
        note_flat_tree(draft, &tree);
    reading->site->config.associations = associations;
    reading->site->config.association_count = count;
    reading->site->default_qos = default_qos;
    return true;
}
