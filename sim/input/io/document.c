#include "input/io/document_builder.h"

#include "base/containers/keys.h"

enum { FEW_KEYS = 12 }; /* up to here, comparing all pairs beats hashing */

/* Recognised by its address, so that a quoted "<<" stays an ordinary key. */
static const char merge_key[] = "<<";

/* A list or map that has not ended yet. */
struct frame {
    struct value *value;
    struct value *last;
    const char *key; /* read, and waiting for its value */
    uint32_t key_line;
    size_t count;
    bool merges;
};

struct builder {
    const char *file;
    struct frame frames[MAX_NESTING];
    size_t depth;
    struct arena *arena;
    const struct value *root; /* the last whole document */

    bool (*visit)(void *context, const struct value *item, struct error *err);
    void *context;
    struct arena item_arena;
    size_t item_depth;                 /* that of the elements of the list being streamed, else 0 */
    bool streamed;                     /* this document had such a list */
    size_t document_bytes, item_bytes; /* held in the two arenas */
};

bool refuse_long_value(struct origin origin, struct error *err)
{
    return fail_at(err, origin, NULL,
                   "a value is longer than the limit of %d bytes; look for an unclosed quote",
                   MAX_FIELD_BYTES);
}

static bool refuse_large_object(struct origin origin, struct error *err)
{
    return fail_at(err, origin, NULL,
                   "one object takes more than the limit of %d MiB; list a dump's objects under "
                   "\"items\", and give a scenario's long tables as files",
                   MAX_OBJECT_BYTES >> 20);
}

static struct origin origin_at(const struct builder *builder, uint32_t line)
{
    return (struct origin){builder->file, line};
}

static struct arena *current_arena(struct builder *builder)
{
    return builder->item_depth ? &builder->item_arena : builder->arena;
}

static const char *keep_text(struct builder *builder, struct token token)
{
    char *text = arena_allocate(current_arena(builder), token.length + 1, 1);
    if (token.length)
        memcpy(text, token.text, token.length);
    /* An escaped NUL must not cut the text short. Containers' exit messages do hold them. */
    for (char *at = text; (at = memchr(at, 0, token.length - (size_t)(at - text)));)
        *at = ' ';
    return text;
}

static void append(struct frame *frame, struct value *child)
{
    child->next = NULL;
    if (frame->last)
        frame->last->next = child;
    else
        frame->value->first = child;
    frame->last = child;
    frame->count++;
}

static const struct value *repeated_member(const struct frame *frame)
{
    const struct value *member = frame->value->first;
    if (frame->count <= FEW_KEYS) {
        for (; member; member = member->next)
            for (const struct value *other = frame->value->first; other != member;
                 other = other->next)
                if (other->key[0] == member->key[0] && strcmp(other->key, member->key) == 0)
                    return member;
        return NULL;
    }
    SCOPED(keys) seen = {0};
    for (size_t i = 0; member && keys_add_text(&seen, member->key) == i; i++)
        member = member->next;
    return member;
}

static void adopt_new_members(struct builder *builder, struct frame *frame, const struct value *map,
                              struct keys *seen)
{
    for (const struct value *member = map->first; member; member = member->next) {
        size_t known = seen->count;
        if (member->key != merge_key && keys_add_text(seen, member->key) == known)
            append(frame, arena_duplicate(current_arena(builder), member, 1, sizeof *member));
    }
}

/* A map's own members win over merged ones, and earlier maps over later ones. */
static bool merge_members(struct builder *builder, struct frame *frame, struct error *err)
{
    const struct value own = *frame->value;
    const struct value *merged = value_get(&own, merge_key);
    const struct value *map = merged->kind == VALUE_LIST ? merged->first : merged;
    SCOPED(keys) seen = {0};

    frame->value->first = frame->last = NULL;
    adopt_new_members(builder, frame, &own, &seen);
    for (; map && map->kind == VALUE_MAP; map = map == merged ? NULL : map->next)
        adopt_new_members(builder, frame, map, &seen);
    return !map || fail_at(err, origin_at(builder, merged->line), merge_key,
                           "only maps can be merged; give an alias of a map, or a list of them");
}

/* Hands a finished value on, if it is an item or a document. */
static bool finish_value(struct builder *builder, const struct value *value, struct error *err)
{
    bool ok = true;
    if (builder->item_depth && builder->depth == builder->item_depth) {
        ok = builder->visit(builder->context, value, err);
        arena_release(&builder->item_arena);
        builder->item_bytes = 0;
    } else if (builder->depth == 0 && value->kind != VALUE_NULL) {
        if (builder->visit) {
            ok = builder->streamed || builder->visit(builder->context, value, err);
            builder->streamed = false;
            arena_release(builder->arena);
            builder->document_bytes = 0;
        } else if (builder->root) {
            return fail_at(err, origin_at(builder, value->line), NULL,
                           "a second document begins here; keep one document in this file");
        }
        builder->root = value;
    }
    return ok;
}

static bool end_collection(struct builder *builder, struct error *err)
{
    if (builder->depth == builder->item_depth)
        builder->item_depth = 0;
    struct frame *frame = &builder->frames[--builder->depth];
    const struct value *repeat = frame->value->kind == VALUE_MAP ? repeated_member(frame) : NULL;

    if (repeat)
        return fail_at(err, origin_at(builder, repeat->line), repeat->key,
                       "this key is given twice; keep one of them");
    if (frame->merges && !merge_members(builder, frame, err))
        return false;
    return finish_value(builder, frame->value, err);
}

static bool begin_collection(struct builder *builder, struct value *value, struct error *err)
{
    if (builder->depth == MAX_NESTING)
        return fail_at(err, origin_at(builder, value->line), NULL,
                       "lists and maps nest deeper than the limit of %d; flatten them",
                       MAX_NESTING);
    /* The lists of kubectl and of sacct. */
    bool holds_items =
        builder->depth == 0 ||
        (builder->depth == 1 && (same_text(value->key, "items") || same_text(value->key, "jobs")));
    builder->frames[builder->depth++] = (struct frame){.value = value};
    if (builder->visit && value->kind == VALUE_LIST && holds_items) {
        builder->item_depth = builder->depth;
        builder->streamed = true;
    }
    return true;
}

static bool take_key(struct builder *builder, struct frame *frame, struct token token,
                     struct error *err)
{
    if (token.kind == TOKEN_LIST || token.kind == TOKEN_MAP)
        return fail_at(err, origin_at(builder, token.line), NULL,
                       "a list or map stands where a key should; if this is a template, render "
                       "it first");
    /* Readers look keys up by walking a map, many times over. */
    if (builder->visit && frame->count >= MAX_OBJECT_KEYS)
        return fail_at(err, origin_at(builder, frame->value->line), frame->value->key,
                       "has more than the limit of %d keys; remove some", MAX_OBJECT_KEYS);
    frame->merges |= token.kind == TOKEN_MERGE;
    frame->key = token.kind == TOKEN_MERGE ? merge_key : keep_text(builder, token);
    frame->key_line = token.line;
    return true;
}

bool builder_take(struct builder *builder, struct token token, struct error *err)
{
    struct frame *parent = builder->depth ? &builder->frames[builder->depth - 1] : NULL;

    if (token.kind == TOKEN_END)
        return end_collection(builder, err);
    if (token.length > MAX_FIELD_BYTES)
        return refuse_long_value(origin_at(builder, token.line), err);
    *(builder->item_depth ? &builder->item_bytes : &builder->document_bytes) +=
        VALUE_BYTES + token.length;
    if (builder->item_bytes + builder->document_bytes > MAX_OBJECT_BYTES)
        return refuse_large_object(origin_at(builder, token.line), err);
    if (parent && parent->value->kind == VALUE_MAP && !parent->key)
        return take_key(builder, parent, token, err);

    struct value *value = arena_allocate(current_arena(builder), 1, sizeof *value);
    value->line = token.line;
    if (parent && parent->key) {
        value->key = parent->key;
        value->line = parent->key_line;
        parent->key = NULL;
    }
    if (parent && builder->depth != builder->item_depth)
        append(parent, value);
    if (token.kind == TOKEN_LIST || token.kind == TOKEN_MAP) {
        value->kind = token.kind == TOKEN_LIST ? VALUE_LIST : VALUE_MAP;
        return begin_collection(builder, value, err);
    }
    if (token.kind != TOKEN_NULL) {
        value->kind = VALUE_TEXT;
        value->text = keep_text(builder, token);
    }
    return finish_value(builder, value, err);
}

/* YAML can begin with a bracket too. A file named as JSON gets JSON's verdict on its errors. */
static bool is_json(const struct stream *stream)
{
    size_t length;
    const char *head = stream_head(stream, &length);
    const char *name = stream_name(stream);
    char first = head[strspn(head, " \t\r\n")];

    return (first == '{' || first == '[') &&
           (ends_with(name, ".json") || ends_with(name, ".json.gz") || json_begins(head, length));
}

static bool parse(struct stream *stream, struct builder *builder, struct error *err)
{
    builder->file = stream_name(stream);
    if (!(is_json(stream) ? json_parse(stream, builder, err) : yaml_parse(stream, builder, err)))
        return false;
    return builder->root || fail_at(err, origin_at(builder, 0), NULL,
                                    "the file is empty; check the command that wrote it");
}

bool document_read(struct stream *stream, struct arena *arena, const struct value **root,
                   struct error *err)
{
    struct builder builder = {.arena = arena};
    bool ok = parse(stream, &builder, err);
    *root = ok ? builder.root : NULL;
    return ok;
}

bool document_each_item(struct stream *stream,
                        bool (*visit)(void *context, const struct value *item, struct error *err),
                        void *context, struct error *err)
{
    SCOPED(arena) arena = {0};
    struct builder builder = {.arena = &arena, .visit = visit, .context = context};
    bool ok = parse(stream, &builder, err);
    arena_release(&builder.item_arena);
    return ok;
}

const struct value *value_get(const struct value *map, const char *key)
{
    if (!map || map->kind != VALUE_MAP)
        return NULL;
    const struct value *member = map->first;
    while (member && (member->key[0] != key[0] || strcmp(member->key, key) != 0))
        member = member->next;
    return member;
}

const char *value_text(const struct value *map, const char *key)
{
    const struct value *member = value_get(map, key);
    return member ? member->text : NULL;
}

const struct value *value_first(const struct value *list_or_map)
{
    return list_or_map ? list_or_map->first : NULL;
}
