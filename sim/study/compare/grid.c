#include "study/compare/grid.h"

#include "input/values/units.h"
#include "session/plugins/exec.h"
#include "session/plugins/plugin.h"

/* One part of an argument, or one word of a command: "alpha=" and its values. */
struct grid_part {
    const char *key;
    const char **values;
    size_t count;
};

struct parameter_grid {
    const struct argument *first; /* its first piece */
    const char *name;
    const char *separator; /* of the parts */
    struct grid_part *parts;
    size_t count, capacity;
    struct arena *arena;
};

static void parameter_grid_release(struct parameter_grid *grid)
{
    for (size_t i = 0; i < grid->count; i++)
        free((void *)grid->parts[i].values);
    free(grid->parts);
}

static bool too_large(const struct parameter_grid *grid, struct error *err)
{
    return fail_argument(err, grid->first,
                         "the values make more than the limit of %d combinations; split the sweep",
                         MAX_GRID_CELLS);
}

static bool add_value(struct parameter_grid *grid, const char *value, struct error *err)
{
    struct grid_part *part = &grid->parts[grid->count - 1];
    if (part->count == MAX_GRID_CELLS)
        return too_large(grid, err);
    part->values = (const char **)reallocate((void *)part->values, part->count + 1, sizeof value);
    part->values[part->count++] = value;
    return true;
}

static bool is_number(const char *text, double *value)
{
    return !text[strspn(text, "0123456789+-.eE")] && !parse_real(text, value);
}

/* "0.25..1" after "0" is every 0.25 up to 1. Values are rounded, so that 3 x 0.1 is 0.3. */
static bool add_values(struct parameter_grid *grid, const char *text, struct error *err)
{
    const struct grid_part *part = &grid->parts[grid->count - 1];
    const char *dots = strstr(text, "..");
    double before, second, last;
    if (!dots || !is_number(arena_text_n(grid->arena, text, (size_t)(dots - text)), &second))
        return add_value(grid, text, err);
    if (!part->count || !is_number(part->values[part->count - 1], &before) || dots[2] == '.' ||
        !is_number(dots + 2, &last) || second == before || (last - second) / (second - before) < 0)
        return fail_argument(err, grid->first,
                             "'%.60s' is no range; give its first two values and its last, as in "
                             "0,0.25..1",
                             text);
    double step = second - before, steps = floor((last - before) / step + 1e-9);
    for (size_t i = 1; (double)i <= steps; i++) {
        double value = before + (double)i * step;
        value = fabs(value) < fabs(step) * 1e-9 ? 0 : value;
        if (!add_value(grid, arena_format(grid->arena, "%.12g", value), err))
            return false;
    }
    return true;
}

/* `text` goes on with the last part if `continues`. Each separator in it begins another. */
static bool add_piece(struct parameter_grid *grid, const char *text, bool continues,
                      struct error *err)
{
    for (;; text++, continues = false) {
        const char *value = arena_text_n(grid->arena, text, strcspn(text, grid->separator));
        const char *equals = strrchr(value, '=');
        const char *key =
            arena_text_n(grid->arena, value, equals ? (size_t)(equals + 1 - value) : 0);
        text += strlen(value);
        if (!continues)
            APPEND(grid->parts, grid->count, grid->capacity, (struct grid_part){.key = key});
        else if (equals && !same_text(key, grid->parts[grid->count - 1].key))
            return fail_argument(err, grid->first,
                                 "'%.60s' follows a comma, which parts the values of one "
                                 "parameter; put a colon between parameters, as in a=1,2:b=3,4",
                                 value);
        if (!add_values(grid, value + strlen(key), err))
            return false;
        if (!*text)
            return true;
    }
}

/* The first part changes slowest. */
static bool add_cells(const struct parameter_grid *grid, struct argument_list *values,
                      size_t *capacity, struct error *err)
{
    size_t cells = 1;
    for (size_t i = 0; i < grid->count; i++)
        if ((cells *= grid->parts[i].count) > MAX_GRID_CELLS)
            return too_large(grid, err);
    for (size_t cell = 0; cell < cells; cell++) {
        SCOPED(buffer) text = {0};
        buffer_add(&text, grid->name);
        for (size_t i = 0, below = cells; i < grid->count; i++) {
            const struct grid_part *part = &grid->parts[i];
            below /= part->count;
            const char *first = text.length ? ":" : "";
            buffer_format(&text, "%s%s%s", i ? grid->separator : first, part->key,
                          part->values[cell / below % part->count]);
        }
        struct argument *value = arena_duplicate(grid->arena, grid->first, 1, sizeof *value);
        value->text = arena_text(grid->arena, text.text);
        APPEND(values->items, values->count, *capacity, value);
    }
    return true;
}

const char *grid_separator(const char *value)
{
    return starts_with(value, EXEC_POLICY ":") ? " " : ":";
}

/* The length of the number that the text begins with, if any. */
static size_t number_span(const char *text)
{
    size_t sign = strspn(text, "+-.");
    return strspn(text + sign, "0123456789") ? sign + strspn(text + sign, "0123456789+-.eE") : 0;
}

bool grid_cells_alike(const char *a, const char *b)
{
    size_t name = strcspn(a, ":");
    if (!a[name] || strncmp(a, b, name + 1) != 0)
        return false;
    if (!starts_with(a, EXEC_POLICY ":"))
        return true;
    for (; *a && *a == *b; a++, b++)
        if (strchr(" =", *a) && number_span(a + 1) && number_span(b + 1)) {
            a += number_span(a + 1);
            b += number_span(b + 1);
        }
    return *a == *b;
}

/* In a command, only a number goes on from a number. */
static bool command_goes_on(const char *before, const char *piece)
{
    const char *last = before + strlen(before);
    while (last > before && !strchr(" =", last[-1]))
        last--;
    return *last && number_span(last) == strlen(last) && number_span(piece) &&
           strchr(" ", piece[number_span(piece)]);
}

/* A word that is nearly a name is taken for a slip, and not for a plug-in's next argument. So is
 * any word after numbers. */
static bool goes_on(const char *before, const char *piece, const char *(*names)(size_t index),
                    struct arena *arena)
{
    const char *name = plugin_name_part(piece, arena);
    struct suggestion nearest = {.typed = name};
    for (size_t i = 0; names && names(i); i++) {
        if (same_text(names(i), name))
            return false;
        suggestion_offer(&nearest, names(i));
    }
    const char *last = before + strlen(before);
    while (last > before && !strchr(":=", last[-1]))
        last--;
    bool numeric = strspn(name, "0123456789+-.") || strchr(name, '=');
    return !names_plugin(name) && !same_text(name, EXEC_POLICY) &&
           (numeric || (names && !nearest.best && !strspn(last, "0123456789+-.")));
}

/* Takes the value at `*at` with the pieces that go on with it, and moves past them. */
static bool add_grid(const struct arguments *arguments, const char *option, size_t *at,
                     const char *(*names)(size_t index), struct parameter_grid *grid,
                     struct error *err)
{
    const char *text = grid->first->text;
    bool bare = !names && strspn(text, "0123456789+."); /* a number, with no name before it */
    grid->name = bare ? "" : plugin_name_part(text, grid->arena);
    const char *argument = text + strlen(grid->name);
    bool may_go_on = *argument, is_command = same_text(grid->name, EXEC_POLICY);
    grid->separator = grid_separator(text);
    argument += may_go_on && !bare;
    const struct argument *next;
    for (const char *before = text; (next = argument_at(arguments, option, ++*at));
         before = next->text) {
        bool next_number = is_command && command_goes_on(before, next->text);
        if (!may_go_on || (bare ? !strstr(next->text, "..")
                                : !next_number && !goes_on(before, next->text, names, grid->arena)))
            break;
        if (is_command && !next_number)
            return fail_argument(err, next,
                                 "'%.60s' is no policy, and a comma ends a command unless it is "
                                 "between numbers; put quotes around one that is the command's own",
                                 next->text);
        if ((!grid->count && !add_piece(grid, argument, false, err)) ||
            !add_piece(grid, next->text, true, err))
            return false;
    }
    /* A user's code may read a range for itself. For anything else, this says how to write one. */
    if (!grid->count && may_go_on && strstr(argument, "..") && !is_command &&
        !names_plugin(grid->name))
        return add_piece(grid, argument, false, err);
    grid->name = grid->count ? grid->name : text;
    return true;
}

bool grid_expand(const struct arguments *arguments, const char *option,
                 const char *(*names)(size_t index), struct argument_list *values,
                 struct arena *arena, struct error *err)
{
    struct argument_list list = {0};
    size_t capacity = 0;
    bool fine = true;
    for (size_t at = 0; fine && at < argument_count(arguments, option);) {
        SCOPED(parameter_grid) grid = {.first = argument_at(arguments, option, at), .arena = arena};
        fine = add_grid(arguments, option, &at, names, &grid, err) &&
               add_cells(&grid, &list, &capacity, err);
    }
    *values =
        (struct argument_list){(const struct argument **)arena_duplicate(
                                   arena, (const void *)list.items, list.count, sizeof *list.items),
                               list.count};
    free((void *)list.items);
    return fine;
}
