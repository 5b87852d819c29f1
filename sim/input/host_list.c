#include "input/host_list.h"

#include "base/limits.h"
#include "base/text.h"
#include "input/scan.h"

#include <stdlib.h>

enum { MOST_BRACKETS = 8, MOST_DIGITS = 9, LONGEST_HOST_BYTES = 255 };

static const char malformed[] = "is not a list of hosts; write one such as node[01-16,20]";

struct expansion {
    struct buffer name;
    struct keys *names;
    size_t made;
};

bool is_host_range(const char *text)
{
    const char *open = strchr(text, '[');
    return open && is_digit(open[1]) && open[1 + strspn(open + 1, "0123456789,-")] == ']';
}

static const char *take_bound(const char *at, long *value, int *width)
{
    *width = (int)strspn(at, "0123456789");
    *value = strtol(at, NULL, 10);
    return *width && *width <= MOST_DIGITS ? at + *width : NULL;
}

static const char *expand(struct expansion *expansion, const char *at, const char *end, int depth)
{
    struct buffer *name = &expansion->name;
    const char *open = memchr(at, '[', (size_t)(end - at));
    buffer_add_n(name, at, (size_t)((open ? open : end) - at));
    if (depth > MOST_BRACKETS || name->length > LONGEST_HOST_BYTES)
        return malformed;
    if (!open) {
        keys_add_text(expansion->names, name->text);
        return ++expansion->made > MAX_NODES ? "names more than a million hosts; check the range"
                                             : NULL;
    }
    const char *close = memchr(open, ']', (size_t)(end - open));
    size_t prefix = name->length;
    const char *problem = close ? NULL : malformed;
    for (at = open; !problem && at != close;) {
        long first = 0;
        int width = 0;
        at = take_bound(at + 1, &first, &width);
        long last = first;
        if (at && *at == '-')
            at = take_bound(at + 1, &last, &(int){0});
        if (!at || last < first || (*at != ',' && at != close))
            return malformed;
        for (long number = first; !problem && number <= last; number++) {
            name->length = prefix;
            buffer_format(name, "%0*ld", width, number);
            problem = expand(expansion, close + 1, end, depth + 1);
        }
    }
    return problem;
}

const char *expand_hosts(const char *text, struct keys *names)
{
    struct expansion expansion = {.names = names};
    const char *problem = NULL;
    while (!problem && *(text += strspn(text, ", "))) {
        const char *end = text;
        for (bool inside = false; *end && (inside || *end != ','); end++)
            inside = *end == '[' || (inside && *end != ']');
        buffer_clear(&expansion.name);
        problem = expand(&expansion, text, end, 0);
        text = end;
    }
    buffer_release(&expansion.name);
    return problem;
}
