/* --system-option: finding, checking and reading the options of the systems. */
#include "system/definition.h"

#include "input/values/units.h"

#include <strings.h>

bool one_of(const char *word, const char *choices)
{
    size_t length = word ? strlen(word) : 0;
    while (length && choices && *choices) {
        size_t span = strcspn(choices, "|");
        if (span == length && strncasecmp(word, choices, span) == 0)
            return true;
        choices += span + (choices[span] == '|');
    }
    return false;
}

/* "-" and "_" are one, as in a scenario's keys. */
bool same_option(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b)))
            return false;
    return *a == *b;
}

const char *option_text(const struct system_context *context, const char *name)
{
    for (size_t i = context->options.count; i > 0; i--)
        if (same_option(context->options.items[i - 1].name, name))
            return context->options.items[i - 1].value;
    return NULL;
}

bool option_says(const struct system_context *context, const char *name, const char *choice)
{
    return one_of(option_text(context, name), choice);
}

bool option_ok(const struct system_context *context, const char *name, const char *problem,
               struct error *err)
{
    return value_ok(problem, context->options.origin, name, option_text(context, name), err);
}

struct found_option {
    const struct system_option *option; /* NULL if there is none */
    const struct system *owner;
    bool is_setting; /* it is not among the owner's listed options */
};

/* No two systems have an option of the same name. */
static struct found_option find_option(const char *name, struct suggestion *nearest)
{
    const struct system_option *option;
    for (size_t i = 0; i < system_count(); i++) {
        for (size_t k = 0; (option = system_option_at(system_at(i), k)); k++) {
            if (same_option(option->name, name))
                return (struct found_option){option, system_at(i), false};
            if (nearest)
                suggestion_offer(nearest, option->name);
        }
    }
    for (size_t i = 0; i < system_count(); i++)
        if (system_at(i)->setting && (option = system_at(i)->setting(name, NULL)))
            return (struct found_option){option, system_at(i), true};
    return (struct found_option){0};
}

const struct system_option *system_option_find(const char *name)
{
    return find_option(name, NULL).option;
}

bool system_options_same(const char *name, const char *other)
{
    return same_option(name, other) ||
           (same_any_case(name, other) && find_option(name, NULL).is_setting);
}

bool system_option_varies(const char *name)
{
    struct found_option found = find_option(name, NULL);
    return found.option && !one_of(found.option->name, found.owner->adding_options);
}

bool system_option_is_scalar(const struct system_option *option)
{
    return strchr(option->value, '|') || one_of(option->value, "N|X|TIME|WORD");
}

bool system_option_is_path(const char *name)
{
    const struct system_option *option = system_option_find(name);
    return option && same_text(option->value, "FILE");
}

static bool refuse_unknown(const struct system *system, struct suggestion *nearest,
                           struct origin origin, struct error *err)
{
    if (system->setting)
        (void)system->setting(nearest->typed, nearest);
    if (nearest->best)
        return fail_at(err, origin, "system-option",
                       "no system has the option '%s'; did you mean '%s'?", nearest->typed,
                       nearest->best);
    return fail_at(err, origin, "system-option",
                   "no system has the option '%s'; see 'packsim list systems'", nearest->typed);
}

bool check_options(const struct system *system, const struct system_context *context,
                   struct error *err)
{
    struct origin origin = context->options.origin;
    for (size_t i = 0; i < context->options.count; i++) {
        const struct field *given = &context->options.items[i];
        struct suggestion nearest = {.typed = given->name};
        struct found_option found = find_option(given->name, &nearest);
        if (!found.option)
            return refuse_unknown(system, &nearest, origin, err);
        if (found.is_setting && found.owner != system && !context->shared_options)
            return fail_at(err, origin, "system-option", "'%s' is a setting of %s; add --system %s",
                           given->name, found.owner->name, found.owner->name);
        const char *form = found.option->value;
        if (!given->value || !*given->value)
            return fail_at(err, origin, given->name, "the value is missing; write %s=%s",
                           given->name, form);
        if (strchr(form, '|') && !one_of(given->value, form))
            return fail_at(err, origin, given->name, "'%s' is not a choice; use one of %s",
                           given->value, form);
    }
    return true;
}

static bool is_replaced(const struct fields *options, size_t index)
{
    const struct field *given = &options->items[index];
    for (size_t later = options->count - 1; later > index; later--)
        if (system_options_same(given->name, options->items[later].name))
            return !same_text(given->value, options->items[later].value);
    return false;
}

void note_ignored_options(const struct system *system, const struct fields *options,
                          struct notices *notices)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *name = options->items[i].name;
        struct found_option found = find_option(name, NULL);
        if (found.option && found.owner != system)
            notices_add(notices, "SystemOptionIgnored",
                        "the option %s has no effect without --system %s", name, found.owner->name);
        else if (system_option_varies(name) && is_replaced(options, i))
            notices_add(notices, "SystemOptionIgnored",
                        "the option %s has several values, and only the last counts; `compare` "
                        "runs each",
                        name);
    }
}
