#include "input/slurm/conf.h"

#include "base/containers/keys.h"
#include "input/table/lines.h"
#include "input/table/typography.h"
#include "input/values/scan.h"

#include <sys/stat.h>

enum { MAX_INCLUDES = 1000 };

struct conf_parser {
    const struct conf_visitor *visitor;
    const char *main_path; /* Slurm looks beside this for every Include, however deep */
    struct buffer cluster_name;
    struct stat open_files[MAX_NESTING];
    size_t depth, includes;
    uint64_t digest;
};

static bool parse_file(struct conf_parser *parser, struct stream *stream, struct error *err);

size_t conf_key_length(const char *text)
{
    size_t length = 0;
    while (is_letter(text[length]) || is_digit(text[length]) || text[length] == '_' ||
           text[length] == '.')
        length++;
    return *skip_spaces(text + length) == '=' ? length : 0;
}

/* Adds a line less its comment and escapes, and says whether the next continues it. A comment
 * begins even inside quotes. */
static bool add_line(struct buffer *joined, const char *text, size_t length)
{
    const char *end = text + length;
    for (const char *at = text; at < end && *at != '#'; at++) {
        if (*at == '\\') {
            const char *rest = skip_spaces(++at);
            if (rest == end || (rest > at && *rest == '#'))
                return true;
        }
        buffer_add_n(joined, at, 1);
    }
    return false;
}

/* `at` follows the "=". Returns what follows the value. */
static const char *take_value(const char *at, struct arena *arena, const char **value)
{
    const char *start = skip_spaces(at);
    if (start > at && conf_key_length(start)) {
        *value = "";
        return at;
    }
    const char *close = *start == '"' ? strchr(start + 1, '"') : NULL;
    const char *end = close ? close : start + strcspn(start, " \t");
    start += close != NULL;
    *value = arena_text_n(arena, start, (size_t)(end - start));
    return end + (close != NULL);
}

static bool parse_pairs(struct conf_parser *parser, const char *at, struct origin origin,
                        struct error *err)
{
    SCOPED(arena) arena = {0};
    FREED struct field *pairs = NULL;
    size_t count = 0, capacity = 0;
    const char *stray = NULL;
    while (*(at = skip_spaces(at))) {
        size_t length = conf_key_length(at);
        if (!length) {
            length = strcspn(at, " \t");
            stray = stray ? stray : arena_text_n(&arena, at, length);
            at += length;
            continue;
        }
        struct field pair = {.name = arena_text_n(&arena, at, length)};
        at = take_value(strchr(at, '=') + 1, &arena, &pair.value);
        APPEND(pairs, count, capacity, pair);
        if (same_any_case(pair.name, "ClusterName")) {
            buffer_clear(&parser->cluster_name);
            buffer_add(&parser->cluster_name, pair.value);
        }
    }
    if (stray)
        notices_add(parser->visitor->notices, "TextLeftOut",
                    "%s:%u: \"%.60s\" is not Key=Value, and was left out; a value with spaces "
                    "needs quotes, and a comment needs #",
                    base_name(origin.file), origin.line, stray);
    return !count || parser->visitor->visit(parser->visitor->context,
                                            &(struct fields){pairs, count, origin}, err);
}

/* %c stands for the cluster's name in lower case. */
static void resolve_path(const struct conf_parser *parser, const char *name, struct buffer *path)
{
    size_t folder = (size_t)(base_name(parser->main_path) - parser->main_path);
    buffer_clear(path);
    if (*name != '/')
        buffer_format(path, "%s%.*s", folder ? "" : "./", (int)folder, parser->main_path);
    for (; *name; name++) {
        if (!starts_with(name, "%c") || !parser->cluster_name.length) {
            buffer_add_n(path, name, 1);
            continue;
        }
        for (const char *at = parser->cluster_name.text; *at; at++)
            buffer_format(path, "%c", lower_case(*at));
        name++;
    }
}

/* NULL if the file can be followed. It is then the last of `open_files`, one past `depth`. */
static const char *why_not_followed(struct conf_parser *parser, const char *name,
                                    struct buffer *path, struct origin origin)
{
    if (strchr(name, '*'))
        return "Slurm does not expand *; give each file an Include of its own";
    if (strstr(name, "%c") && !parser->cluster_name.length)
        return "no ClusterName comes before it; add one";
    if (parser->depth == MAX_NESTING || parser->includes == MAX_INCLUDES)
        return "there are too many files, or they nest too deeply; join some";
    struct stat *file = &parser->open_files[parser->depth];
    resolve_path(parser, name, path);
    /* A copy of /etc/slurm still names its files by their paths on the controller. */
    bool moved = *name == '/' && stat(path->text, file) != 0;
    if (moved)
        resolve_path(parser, base_name(name), path);
    if (stat(path->text, file) != 0 || !S_ISREG(file->st_mode))
        return "there is no such file; copy it beside the main one";
    for (size_t i = 0; i < parser->depth; i++)
        if (parser->open_files[i].st_dev == file->st_dev &&
            parser->open_files[i].st_ino == file->st_ino)
            return "the file includes itself; remove the line";
    if (moved)
        notices_add(parser->visitor->notices, "Assumption",
                    "%s:%u: Include %.200s is not there, so the file of that name beside %s was "
                    "read",
                    base_name(origin.file), origin.line, name, base_name(parser->main_path));
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_NESTING
static bool follow_include(struct conf_parser *parser, const char *text, struct origin origin,
                           struct error *err)
{
    SCOPED(arena) arena = {0};
    SCOPED(buffer) path = {0};
    const char *name = NULL;
    const char *rest = skip_spaces(take_value(skip_spaces(text), &arena, &name));
    const char *problem = *rest ? "more than one name follows it; give each an Include of its own"
                                : why_not_followed(parser, name, &path, origin);
    if (problem) {
        notices_add(
            parser->visitor->notices, "IncludeNotRead",
            "%s:%u: Include %.200s was not read, so any nodes or settings in it are missing: %s",
            base_name(origin.file), origin.line, name, problem);
        return true;
    }
    struct stream *stream = stream_open(path.text, parser->visitor->encoding, err);
    parser->includes++;
    parser->depth++;
    bool ok = stream && parse_file(parser, stream, err);
    parser->depth--;
    if (ok)
        parser->digest =
            hash_bytes(parser->digest, &(uint64_t){stream_digest(stream)}, sizeof(uint64_t));
    stream_close(stream);
    return ok;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool parse_line(struct conf_parser *parser, struct buffer *line, struct origin origin,
                       struct error *err)
{
    if (!line->length)
        return true;
    tidy_text(line->text, true);
    const char *text = skip_spaces(line->text);
    size_t word = strcspn(text, " \t");
    bool ok = word_among(text, word, "include") && !conf_key_length(text)
                  ? follow_include(parser, text + word, origin, err)
                  : parse_pairs(parser, text, origin, err);
    buffer_clear(line);
    return ok;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool parse_file(struct conf_parser *parser, struct stream *stream, struct error *err)
{
    SCOPED(lines) lines = {0};
    SCOPED(buffer) line = {0};
    struct origin origin = {0};
    bool continued = false;
    lines_init(&lines, stream);
    while (lines_next(&lines, err)) {
        origin = continued ? origin : lines.origin;
        continued = add_line(&line, lines.text, lines.length);
        if (!continued && !parse_line(parser, &line, origin, err))
            return false;
    }
    return !lines.failed && parse_line(parser, &line, origin, err);
}

bool conf_each_line(struct stream *stream, const struct conf_visitor *visitor,
                    uint64_t *included_digest, struct error *err)
{
    struct conf_parser parser = {.visitor = visitor, .main_path = stream_name(stream)};
    parser.depth = stat(parser.main_path, &parser.open_files[0]) == 0;
    bool ok = parse_file(&parser, stream, err);
    *included_digest = parser.digest;
    buffer_release(&parser.cluster_name);
    return ok;
}
