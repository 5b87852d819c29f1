/* RE2's patterns, as POSIX extended regular expressions. */
#include "input/kubernetes/dra/cel_tree.h"

#include "input/values/scan.h"

/* The C library copies what is repeated, so repeats within repeats need a bound. */
enum { MAX_PATTERN_BYTES = 256, MAX_REPEATS = 256 };

/* Each returns where the pattern goes on, or NULL. */
static const char *add_escape(const char *at, bool in_set, struct buffer *posix)
{
    const char *class = at[1] == 'd'   ? "0-9"
                        : at[1] == 'w' ? "0-9A-Za-z_"
                        : at[1] == 's' ? " \t\n\f\r"
                                       : NULL;
    if (class)
        buffer_format(posix, "%s%s%s", in_set ? "" : "[", class, in_set ? "" : "]");
    else if (!at[1] || is_letter(at[1]) || is_digit(at[1]) || (in_set && strchr("[]^-", at[1])))
        return NULL;
    else
        buffer_format(posix, "%s%c", !in_set && strchr(".[]()*+?{}|^$\\", at[1]) ? "\\" : "",
                      at[1]);
    return at + 2;
}

static const char *add_set(const char *at, struct buffer *posix)
{
    size_t opening = at[1] == '^' ? 2 : 1;
    buffer_add_n(posix, at, opening);
    for (at += opening; at && *at && *at != ']' && *at != '[';) {
        if (*at == '\\')
            at = add_escape(at, true, posix);
        else
            buffer_add_n(posix, at++, 1);
    }
    buffer_add(posix, "]");
    return at && *at == ']' ? at + 1 : NULL;
}

static const char *add_repeat(const char *at, bool of_group, int64_t *repeats, struct buffer *posix)
{
    size_t length = 1;
    int64_t most = of_group ? 2 : 1;
    if (*at == '{') {
        length += strspn(at + 1, "0123456789,") + 1;
        if (at[length - 1] != '}' || !is_digit(at[1]) || length > strlen("{999,999}"))
            return NULL;
        const char *comma = memchr(at, ',', length);
        most = MAX(strtol(at + 1, NULL, 10), comma ? strtol(comma + 1, NULL, 10) : 0) + 1;
    }
    *repeats *= most;
    buffer_add_n(posix, at, length);
    at += length + (at[length] == '?'); /* whether it matches does not depend on greed */
    return *repeats > MAX_REPEATS || (*at && strchr("*+?{", *at)) ? NULL : at;
}

const struct cel_pattern *cel_add_pattern(struct cel_program *program, const char *pattern)
{
    SCOPED(buffer) posix = {0};
    bool any_case = starts_with(pattern, "(?i)");
    const char *at = pattern + (any_case ? strlen("(?i)") : 0);
    int64_t repeats = 1;

    if (strlen(pattern) > MAX_PATTERN_BYTES)
        return NULL;
    while (at && *at) {
        if (*at == '\\') {
            at = add_escape(at, false, &posix);
        } else if (*at == '[') {
            at = add_set(at, &posix);
        } else if (strchr("*+?{", *at)) {
            at = at > pattern && at[-1] != '(' ? add_repeat(at, at[-1] == ')', &repeats, &posix)
                                               : NULL;
        } else {
            buffer_add_n(&posix, at, 1);
            at += starts_with(at, "(?:") ? strlen("(?:") : 1;
        }
    }
    struct cel_pattern *added = arena_allocate(&program->arena, 1, sizeof *added);
    if (!at || regcomp(&added->compiled, buffer_text(&posix),
                       REG_EXTENDED | REG_NOSUB | (any_case ? REG_ICASE : 0)))
        return NULL;
    added->next = program->patterns;
    program->patterns = added;
    return added;
}
