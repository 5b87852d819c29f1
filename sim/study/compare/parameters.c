#include "study/compare/parameters.h"

#include "base/containers/keys.h"
#include "input/values/units.h"
#include "session/plugins/exec.h"
#include "study/compare/grid.h"

#define BETWEEN_OPTIONS " / "

struct finding_parameters {
    const struct sweep *sweep;
    enum sweep_axis axis;
    struct parameters *found;
    size_t first;      /* the first of this axis */
    struct keys names; /* of those */
};

static struct parameter *parameter_named(struct finding_parameters *finding, const char *name)
{
    struct parameters *found = finding->found;
    size_t index = finding->first + keys_add_text(&finding->names, name);
    if (index < found->count)
        return &found->items[index];
    size_t size = finding->sweep->sizes[finding->axis];
    struct parameter parameter = {.name = arena_text(&found->arena, name),
                                  .axis = finding->axis,
                                  .values = arena_allocate(&found->arena, size, sizeof(double)),
                                  .rests = arena_allocate(&found->arena, size, sizeof(char *))};
    for (size_t i = 0; i < size; i++) {
        parameter.values[i] = NAN;
        parameter.rests[i] = finding->sweep->values[finding->axis][i].label;
    }
    APPEND(found->items, found->count, found->capacity, parameter);
    return &found->items[index];
}

/* A number in a command goes by the word before it: "weight", of --weight 2 or --weight=2. */
static const char *word_before(const char *command, const char *number, struct arena *arena)
{
    const char *end = number - 1, *word = end;
    while (word > command && word[-1] != ' ')
        word--;
    while (word < end && *word == '-')
        word++;
    return arena_text_n(arena, word, (size_t)(end - word));
}

/* The part of the label that is `length` long at `part`, and is its `place`-th. */
static void take_part(struct finding_parameters *finding, size_t index, const char *part,
                      size_t length, size_t place)
{
    SCOPED(arena) arena = {0};
    const char *label = finding->sweep->values[finding->axis][index].label;
    const char *text = arena_text_n(&arena, part, length);
    const char *equals = finding->axis == AXIS_OPTIONS ? strchr(text, '=') : strrchr(text, '=');
    const char *number = equals ? equals + 1 : text;
    double value;
    int64_t ms = 0;
    bool is_time = parse_real(number, &value) != NULL;
    if (is_time && parse_duration(number, 1000, &ms))
        return;

    const char *key = equals ? arena_text_n(&arena, text, (size_t)(equals - text)) : NULL;
    const char *owner = arena_text_n(&arena, label, strcspn(label, ":"));
    const char *name = finding->axis == AXIS_OPTIONS ? key
                       : !place                      ? sweep_axis_name(finding->axis)
                       : key                         ? arena_format(&arena, "%s %s", owner, key)
                       : place > 1                   ? arena_format(&arena, "%s #%zu", owner, place)
                                                     : owner;
    if (place && starts_with(label, EXEC_POLICY ":"))
        name = word_before(label, part + (number - text), &arena);
    struct parameter *parameter = parameter_named(finding, name ? name : owner);
    parameter->is_time |= is_time;
    parameter->values[index] = is_time ? (double)ms / 1000 : value;
    parameter->rests[index] =
        arena_format(&finding->found->arena, "%.*s*%s", (int)(part - label + (number - text)),
                     label, part + length);
}

static void take_label(struct finding_parameters *finding, size_t index)
{
    enum { MAX_PARTS = 16 };
    const char *part = finding->sweep->values[finding->axis][index].label;
    const char *separator = finding->axis == AXIS_OPTIONS ? BETWEEN_OPTIONS : grid_separator(part);
    if (axis_is_time(finding->axis)) { /* whose colons are those of a clock */
        take_part(finding, index, part, strlen(part), 0);
        return;
    }
    for (size_t place = 0; part && place < MAX_PARTS; place++) {
        const char *end = strstr(part, separator);
        take_part(finding, index, part, end ? (size_t)(end - part) : strlen(part), place);
        part = end ? end + strlen(separator) : NULL;
    }
}

static bool varies(const struct parameter *parameter, size_t size)
{
    SCOPED(keys) rests = {0};
    FREED double *firsts = allocate(size, sizeof *firsts);
    for (size_t i = 0; i < size; i++) {
        size_t count = rests.count;
        if (isnan(parameter->values[i]))
            continue;
        uint32_t rest = keys_add_text(&rests, parameter->rests[i]);
        if (rest == count)
            firsts[rest] = parameter->values[i];
        if (firsts[rest] != parameter->values[i])
            return true;
    }
    return false;
}

void parameters_find(const struct sweep *sweep, struct parameters *parameters)
{
    for (enum sweep_axis axis = AXIS_COUNT; axis-- > AXIS_OPTIONS;) {
        struct finding_parameters finding = {sweep, axis, parameters, parameters->count, {0}};
        for (size_t i = 0; sweep->sizes[axis] > 1 && i < sweep->sizes[axis]; i++)
            take_label(&finding, i);
        keys_release(&finding.names);
        size_t end = parameters->count;
        parameters->count = finding.first;
        for (size_t i = finding.first; i < end; i++) {
            parameters->items[i].is_time |= axis_is_time(axis);
            if (varies(&parameters->items[i], sweep->sizes[axis]))
                parameters->items[parameters->count++] = parameters->items[i];
        }
    }
}

void parameters_release(struct parameters *parameters)
{
    free(parameters->items);
    arena_release(&parameters->arena);
}
