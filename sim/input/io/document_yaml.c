/* YAML through libyaml's events. The tokens under each anchor are recorded, and an alias plays them
 * again, so an item can be dropped after its visit and still be referred to. */
#include "input/io/document_builder.h"

#include "base/containers/keys.h"

#include <yaml.h>

/* Aliases may add this much, and this many times what has been read. */
#define ALIAS_ALLOWANCE_BYTES (UINT64_C(32) << 20)
#define ALIAS_GROWTH 16
#define MAX_DIRECTIVES 1000

struct anchor {
    size_t begin, end; /* in the recording; `end` is 0 until the value is complete */
};

/* What a document's aliases can refer to. */
struct anchors {
    struct keys names;
    struct anchor *spans; /* by the name's number */
    size_t span_count, span_capacity;
    struct token *recording;
    size_t token_count, token_capacity, recorded_bytes;
    struct arena arena;
};

struct open_anchor {
    uint32_t name;
    size_t begin, depth;
};

struct yaml {
    struct stream *stream;
    struct builder *builder;
    struct error *err;
    const char *piece;
    size_t length;
    size_t quiet_bytes, directives; /* since the last event */
    uint64_t read_bytes, alias_bytes;
    bool read_failed;
    uint32_t line;
    size_t depth;
    struct open_anchor open[MAX_NESTING + 1];
    size_t open_count;
    struct anchors anchors;
};

static struct origin here(const struct yaml *yaml)
{
    return (struct origin){stream_name(yaml->stream), yaml->line};
}

static uint32_t line_of(yaml_mark_t mark)
{
    return mark.line < UINT32_MAX ? (uint32_t)mark.line + 1 : UINT32_MAX;
}

/* libyaml compares each %TAG directive with all before it. */
static bool count_directives(struct yaml *yaml)
{
    const char *end = yaml->piece + yaml->length;
    for (const char *at = yaml->piece; (at = memchr(at, '%', (size_t)(end - at))); at++)
        yaml->directives += end - at > 4 && memcmp(at, "%TAG", 4) == 0;
    return yaml->directives <= MAX_DIRECTIVES ||
           fail_at(yaml->err, here(yaml), NULL, "has more than %d %%TAG directives; remove them",
                   MAX_DIRECTIVES);
}

static int read_more(void *context, unsigned char *buffer, size_t size, size_t *count)
{
    struct yaml *yaml = context;
    if (yaml->quiet_bytes > MAX_TOKEN_BYTES)
        yaml->read_failed = !refuse_long_value(here(yaml), yaml->err);
    else if (yaml->length == 0)
        yaml->read_failed = !stream_next(yaml->stream, &yaml->piece, &yaml->length, yaml->err) ||
                            !count_directives(yaml);
    if (yaml->read_failed)
        return 0;
    *count = MIN(size, yaml->length);
    if (*count) {
        memcpy(buffer, yaml->piece, *count);
        yaml->piece += *count;
        yaml->length -= *count;
    }
    yaml->quiet_bytes += *count;
    yaml->read_bytes += *count;
    return 1;
}

static void forget_anchors(struct anchors *anchors)
{
    keys_release(&anchors->names);
    FREE_ALL(anchors->spans, anchors->recording);
    arena_release(&anchors->arena);
    *anchors = (struct anchors){0};
}

static void open_anchor(struct yaml *yaml, const yaml_char_t *name)
{
    struct anchors *anchors = &yaml->anchors;
    if (!name)
        return;
    uint32_t number = keys_add_text(&anchors->names, (const char *)name);
    if (number == anchors->span_count)
        APPEND(anchors->spans, anchors->span_count, anchors->span_capacity, (struct anchor){0});
    anchors->spans[number] = (struct anchor){.begin = anchors->token_count};
    yaml->open[yaml->open_count++] =
        (struct open_anchor){number, anchors->token_count, yaml->depth};
}

static bool emit(struct yaml *yaml, struct token token)
{
    struct anchors *anchors = &yaml->anchors;
    if (!builder_take(yaml->builder, token, yaml->err))
        return false;
    if (token.kind == TOKEN_LIST || token.kind == TOKEN_MAP)
        yaml->depth++;
    else if (token.kind == TOKEN_END)
        yaml->depth--;
    if (yaml->open_count == 0)
        return true;

    anchors->recorded_bytes += VALUE_BYTES + token.length;
    if (anchors->recorded_bytes > MAX_OBJECT_BYTES / 2)
        return fail_at(yaml->err, here(yaml), NULL,
                       "anchors hold more than the limit of %d MiB; give the file as JSON",
                       MAX_OBJECT_BYTES >> 21);
    if (token.text)
        token.text = arena_duplicate(&anchors->arena, token.text, token.length + 1, 1);
    APPEND(anchors->recording, anchors->token_count, anchors->token_capacity, token);
    const struct open_anchor *innermost = &yaml->open[yaml->open_count - 1];
    if (innermost->depth == yaml->depth) {
        struct anchor *span = &anchors->spans[innermost->name];
        if (span->begin == innermost->begin) /* else the name was given again inside */
            span->end = anchors->token_count;
        yaml->open_count--;
    }
    return true;
}

static bool play_alias(struct yaml *yaml, const char *name)
{
    uint32_t number = keys_find_text(&yaml->anchors.names, name);
    if (number == KEY_NONE)
        return fail_at(yaml->err, here(yaml), NULL,
                       "the alias *%s has no anchor; define &%s above it, or quote the text", name,
                       name);
    struct anchor span = yaml->anchors.spans[number];
    if (span.end == 0)
        return fail_at(yaml->err, here(yaml), NULL,
                       "the alias *%s is inside its own anchor; write the value out", name);
    for (size_t i = span.begin; i < span.end; i++) {
        struct token token = yaml->anchors.recording[i];
        yaml->alias_bytes += VALUE_BYTES + token.length;
        if (yaml->alias_bytes > ALIAS_ALLOWANCE_BYTES + ALIAS_GROWTH * yaml->read_bytes)
            return fail_at(yaml->err, here(yaml), NULL,
                           "aliases expand past the limit of %d MiB plus %d times the file; nest "
                           "fewer of them",
                           (int)(ALIAS_ALLOWANCE_BYTES >> 20), ALIAS_GROWTH);
        if (!emit(yaml, token))
            return false;
    }
    return true;
}

static enum token_kind scalar_kind(const yaml_event_t *event)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const char *text = (const char *)event->data.scalar.value;

    if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE || event->data.scalar.length > 4 ||
        (event->data.scalar.tag && !strcmp((const char *)event->data.scalar.tag, YAML_STR_TAG)))
        return TOKEN_TEXT;
    for (size_t i = 0; i < COUNT_OF(nulls); i++)
        if (strcmp(text, nulls[i]) == 0)
            return TOKEN_NULL;
    return strcmp(text, "<<") == 0 ? TOKEN_MERGE : TOKEN_TEXT;
}

static bool take_event(struct yaml *yaml, const yaml_event_t *event)
{
    yaml->line = line_of(event->start_mark);
    yaml->quiet_bytes = yaml->directives = 0;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        open_anchor(yaml, event->data.scalar.anchor);
        return emit(yaml, (struct token){scalar_kind(event), yaml->line,
                                         (const char *)event->data.scalar.value,
                                         event->data.scalar.length});
    case YAML_SEQUENCE_START_EVENT:
        open_anchor(yaml, event->data.sequence_start.anchor);
        return emit(yaml, (struct token){.kind = TOKEN_LIST, .line = yaml->line});
    case YAML_MAPPING_START_EVENT:
        open_anchor(yaml, event->data.mapping_start.anchor);
        return emit(yaml, (struct token){.kind = TOKEN_MAP, .line = yaml->line});
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return emit(yaml, (struct token){.kind = TOKEN_END, .line = yaml->line});
    case YAML_ALIAS_EVENT:
        return play_alias(yaml, (const char *)event->data.alias.anchor);
    case YAML_DOCUMENT_END_EVENT:
        forget_anchors(&yaml->anchors);
        return true;
    default:
        return true;
    }
}

static bool refuse_syntax(struct yaml *yaml, const yaml_parser_t *parser)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR)
        return fail_at(yaml->err, (struct origin){stream_name(yaml->stream), 0}, NULL,
                       "not valid YAML (%s at byte %zu); save the file as UTF-8 text", problem,
                       parser->problem_offset);
    yaml->line = line_of(parser->problem_mark);
    return fail_at(yaml->err, here(yaml), NULL,
                   "not valid YAML (%s); check the quotes, and indent with spaces", problem);
}

bool yaml_parse(struct stream *stream, struct builder *builder, struct error *err)
{
    struct yaml yaml = {.stream = stream, .builder = builder, .err = err, .line = 1};
    yaml_parser_t parser;
    bool ok = yaml_parser_initialize(&parser) || fail(err, "out of memory");

    if (ok)
        yaml_parser_set_input(&parser, read_more, &yaml);
    for (bool ended = false; ok && !ended;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            ok = !yaml.read_failed && refuse_syntax(&yaml, &parser);
            break;
        }
        ended = event.type == YAML_STREAM_END_EVENT;
        ok = take_event(&yaml, &event);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    forget_anchors(&yaml.anchors);
    return ok;
}
