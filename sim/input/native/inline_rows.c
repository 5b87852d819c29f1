#include "input/native/inline_rows.h"

#include "base/containers/keys.h"

/* NULL if the cell nests deeper than one level. */
static const char *cell_text(const struct value *cell, struct arena *arena)
{
    if (cell->text)
        return cell->text;
    SCOPED(buffer) joined = {0};
    const struct value *part = cell->first;
    for (; part && part->text; part = part->next)
        buffer_format(&joined, "%s%s%s%s", part == cell->first ? "" : "|",
                      part->key ? part->key : "", part->key ? "=" : "", part->text);
    return part ? NULL : arena_text(arena, buffer_text(&joined));
}

bool inline_row(const struct value *map, const char *file, struct arena *arena, struct fields *row,
                struct error *err)
{
    struct origin origin = {file, map->line};
    if (map->kind != VALUE_MAP)
        return fail_at(err, origin, map->key, "needs columns with values, as in {gpus: 2, cpu: 8}");
    size_t count = 0;
    for (const struct value *cell = map->first; cell; cell = cell->next)
        count++;
    struct field *items = arena_allocate(arena, count + 1, sizeof *items);
    *row = (struct fields){.items = items, .count = count, .origin = origin};
    for (const struct value *cell = map->first; cell; cell = cell->next, items++) {
        *items = (struct field){cell->key, cell_text(cell, arena)};
        if (!items->value)
            return fail_at(err, (struct origin){file, cell->line}, cell->key,
                           "is nested too deeply; give text, or a list or map of text");
    }
    return true;
}

static uint64_t digest_into(uint64_t digest, const struct value *tree)
{
    digest = hash_bytes(digest + tree->kind, tree->text ? tree->text : "",
                        tree->text ? strlen(tree->text) : 0);
    for (const struct value *child = tree->first; child; child = child->next) {
        if (child->key)
            digest = hash_bytes(digest, child->key, strlen(child->key));
        digest = digest_into(digest, child);
    }
    return hash_bytes(digest, "]", 1);
}

uint64_t inline_digest(const struct value *tree)
{
    return digest_into(0, tree);
}

bool inline_check_keys(const struct value *map, const char *const *known, const char *file,
                       struct error *err)
{
    struct origin origin = {file, map->line};
    const struct value *entry = map->kind == VALUE_MAP ? map->first : NULL;
    for (size_t i = 0; entry && known[i];) {
        bool found = same_text(known[i], entry->key);
        entry = found ? entry->next : entry;
        i = found ? 0 : i + 1;
    }
    if (map->kind == VALUE_MAP && !entry)
        return true;

    struct suggestion suggestion = {.typed = entry ? entry->key : ""};
    SCOPED(buffer) names = {0};
    for (size_t i = 0; known[i]; i++) {
        suggestion_offer(&suggestion, known[i]);
        buffer_format(&names, "%s%s", i ? ", " : "", known[i]);
    }
    origin.line = entry ? entry->line : map->line;
    if (!entry)
        return fail_at(err, origin, map->key, "needs keys with values, of these: %s", names.text);
    if (suggestion.best)
        return fail_at(err, origin, entry->key, "unknown key; did you mean '%s'?", suggestion.best);
    return fail_at(err, origin, entry->key, "unknown key; here the keys are %s", names.text);
}
