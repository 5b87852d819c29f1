#include "study/compare/option_axis.h"

#include "input/table/typography.h"
#include "study/compare/labels.h"

#define OPTION_AS_IS "as-is" /* in that variant the option is not given */

/* Each variant reads the system's files for itself. */
enum { MAX_OPTION_VARIANTS = 1000 };

/* One option. Each value's `path` is its text. */
struct option_range {
    const char *name;
    bool varies;
    struct file_label *values;
    size_t count, capacity;
};

struct option_ranges {
    struct option_range *items;
    size_t count, capacity;
};

static void option_ranges_release(struct option_ranges *ranges)
{
    for (size_t i = 0; i < ranges->count; i++)
        free(ranges->items[i].values);
    free(ranges->items);
}

/* An option that does not vary gets a range for each time that it is given. */
static struct option_range *range_of(struct option_ranges *ranges, const char *name, bool varies)
{
    for (size_t i = 0; varies && i < ranges->count; i++)
        if (system_options_same(ranges->items[i].name, name))
            return &ranges->items[i];
    APPEND(ranges->items, ranges->count, ranges->capacity,
           (struct option_range){.name = name, .varies = varies});
    return &ranges->items[ranges->count - 1];
}

static void add_values(struct option_ranges *ranges, struct field given, struct arena *arena)
{
    const struct system_option *option = system_option_find(given.name);
    bool listed = option && system_option_is_scalar(option) && strchr(given.value, ',');
    struct option_range *range = range_of(ranges, given.name, system_option_varies(given.name));
    for (const char *rest = given.value;; rest++) {
        size_t length = listed ? strcspn(rest, ",") : strlen(rest);
        const char *text = listed ? trim_text(arena_text_n(arena, rest, length)) : rest;
        const char *label = system_option_is_path(given.name) ? base_name(text) : text;
        APPEND(range->values, range->count, range->capacity, (struct file_label){text, label});
        rest += length;
        if (!*rest)
            return;
    }
}

/* The first option changes slowest. */
static struct sweep_value combination(const struct option_ranges *ranges, size_t index,
                                      size_t combinations, struct arena *arena)
{
    struct field *options = arena_allocate(arena, ranges->count + 1, sizeof *options);
    struct field *varied = arena_allocate(arena, ranges->count + 1, sizeof *varied);
    struct sweep_value value = {.options.items = options, .varied.items = varied};
    SCOPED(buffer) label = {0};
    for (size_t i = 0; i < ranges->count; i++) {
        const struct option_range *range = &ranges->items[i];
        combinations /= range->count;
        struct file_label chosen = range->values[index / combinations % range->count];
        if (!range->varies || !same_text(chosen.path, OPTION_AS_IS))
            options[value.options.count++] = (struct field){range->name, chosen.path};
        if (range->count == 1)
            continue;
        varied[value.varied.count++] = (struct field){range->name, chosen.label};
        buffer_format(&label, "%s%s=%s", label.length ? " / " : "", range->name, chosen.label);
    }
    value.label = arena_text(arena, label.text);
    return value;
}

bool option_axis_fill(struct sweep *sweep, struct fields options, struct arena *arena,
                      struct error *err)
{
    SCOPED(option_ranges) ranges = {0};
    for (size_t i = 0; i < options.count; i++)
        add_values(&ranges, options.items[i], arena);
    size_t count = 1;
    for (size_t i = 0; i < ranges.count; i++) {
        count *= ranges.items[i].count;
        if (count > MAX_OPTION_VARIANTS)
            return fail_at(
                err, options.origin, "system-option",
                "the values make more than the limit of %d combinations; split the sweep",
                MAX_OPTION_VARIANTS);
        labels_tell_apart(ranges.items[i].values, ranges.items[i].count, arena);
    }
    struct sweep_value *values = arena_allocate(arena, count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = combination(&ranges, i, count, arena);
        values[i].options.origin = options.origin;
    }
    sweep->values[AXIS_OPTIONS] = values;
    sweep->sizes[AXIS_OPTIONS] = count;
    return true;
}
