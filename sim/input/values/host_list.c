#include "input/values/host_list.h"

#include "input/values/scan.h"

enum { MAX_BRACKETS = 8, MAX_DIGITS = 9 };

static const char malformed[] = "is not a list of hosts; write one such as node[01-16,20]";
static const char too_many[] = "names more than a million hosts; check the range";

struct range {
    long first, last, step;
    int width;
};

bool is_host_range(const char *text)
{
    const char *open = strchr(text, '[');
    return open && is_digit(open[1]) && open[1 + strspn(open + 1, "0123456789,-")] == ']';
}

static const char *take_number(const char *at, long *value)
{
    size_t digits = strspn(at, "0123456789");
    *value = strtol(at, NULL, 10);
    return digits && digits <= MAX_DIGITS ? at + digits : NULL;
}

/* `at` is a "[" or a comma. Returns the comma or "]" that follows the range, or NULL. */
static const char *take_range(const char *at, struct range *range)
{
    *range = (struct range){.step = 1, .width = (int)strspn(at + 1, "0123456789")};
    at = take_number(at + 1, &range->first);
    range->last = range->first;
    if (at && *at == '-')
        at = take_number(at + 1, &range->last);
    if (at && *at == ':')
        at = take_number(at + 1, &range->step);
    return at && range->first <= range->last && range->step && (*at == ',' || *at == ']') ? at
                                                                                          : NULL;
}

/* Where the pattern that begins here ends: at a comma outside brackets. */
static const char *pattern_end(const char *at)
{
    for (bool inside = false; *at && (inside || *at != ','); at++)
        inside = *at == '[' || (inside && *at != ']');
    return at;
}

static const char *count_pattern(const char *at, const char *end, uint64_t *count)
{
    size_t brackets = 0, letters = 0;
    for (*count = 1; at < end; at++) {
        uint64_t numbers = 0;
        letters++;
        if (*at != '[')
            continue;
        while (*at != ']') {
            struct range range;
            at = take_range(at, &range);
            if (!at)
                return malformed;
            numbers += (uint64_t)((range.last - range.first) / range.step) + 1;
        }
        if (numbers > MAX_NODES || (*count *= numbers) > MAX_NODES)
            return too_many;
        brackets++;
    }
    return brackets > MAX_BRACKETS || letters > MAX_HOST_BYTES ? malformed : NULL;
}

const char *count_hosts(const char *text, size_t *count)
{
    *count = 0;
    for (const char *end = text; *(text += strspn(text, ", ")); text = end) {
        uint64_t hosts = 0;
        end = pattern_end(text);
        const char *problem = count_pattern(text, end, &hosts);
        if (problem || *count + hosts > MAX_NODES)
            return problem ? problem : too_many;
        *count += (size_t)hosts;
    }
    return NULL;
}

/* The pattern has been counted, so it is sound. */
static void expand(struct buffer *name, const char *at, const char *end, struct keys *names)
{
    const char *open = memchr(at, '[', (size_t)(end - at));
    buffer_add_n(name, at, (size_t)((open ? open : end) - at));
    if (!open) {
        keys_add_text(names, name->text);
        return;
    }
    const char *close = strchr(open, ']');
    size_t prefix = name->length;
    for (at = open; at && at != close;) {
        struct range range;
        at = take_range(at, &range);
        for (long number = range.first; number <= range.last; number += range.step) {
            name->length = prefix;
            buffer_format(name, "%0*ld", range.width, number);
            expand(name, close + 1, end, names);
        }
    }
}

const char *expand_hosts(const char *text, struct keys *names)
{
    SCOPED(buffer) name = {0};
    const char *problem = count_hosts(text, &(size_t){0});
    for (const char *end = text; !problem && *(text += strspn(text, ", ")); text = end) {
        end = pattern_end(text);
        buffer_clear(&name);
        expand(&name, text, end, names);
    }
    return problem;
}
