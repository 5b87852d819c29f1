/* What tells one sweep from another: for its journal, and for its report. */
#include "input/values/scan.h"
#include "model/extension/extension.h"
#include "study/compare/sweep_setup.h"

#include "input/native/inline_rows.h"
#include "session/load.h"

static void mix_number(uint64_t *digest, uint64_t number)
{
    *digest = hash_bytes(*digest, &number, sizeof number);
}

static void mix_text(uint64_t *digest, const char *text)
{
    *digest = hash_bytes(*digest, text, strlen(text));
}

/* An option that is not listed here counts, so one added later errs on the safe side. */
static bool changes_runs(const char *name)
{
    return !text_among(
        name, "threads|out|no-plots|json|quiet|rank-by|metric|allow-plugins|seed|seeds|engine");
}

/* The file behind a value, if no reader has a digest of it; else NULL. */
static const char *undigested_file(const struct option_spec *option, const char *text,
                                   struct arena *arena)
{
    if (same_text(option->name, "system-option")) {
        size_t length = strcspn(text, "=");
        return system_option_is_path(arena_text_n(arena, text, length)) ? text + length + 1 : NULL;
    }
    if (same_text(option->name, "topology"))
        return names_network_file(text) ? text : NULL;
    return option->traits & OPTION_PATH && !(option->traits & OPTION_INLINE) ? text : NULL;
}

static bool mix_options(uint64_t *digest, const struct arguments *arguments)
{
    struct option_set set = arguments_options(arguments);
    const struct option_spec *option;
    SCOPED(arena) arena = {0};
    bool checked = true;
    for (size_t i = 0; (option = option_set_at(set, i)); i++) {
        if (!changes_runs(option->name))
            continue;
        mix_text(digest, option->name);
        const struct argument *value;
        for (size_t j = 0; (value = argument_at(arguments, option->name, j)); j++) {
            mix_number(digest, value->source);
            if (value->tree) {
                mix_number(digest, inline_digest(value->tree));
                continue;
            }
            /* Notices name files by their base names. */
            mix_text(digest, option->traits & OPTION_PATH ? base_name(value->text) : value->text);
            const char *file = undigested_file(option, value->text, &arena);
            if (file && !starts_with(file, "builtin:"))
                checked &= digest_file(file, digest);
        }
    }
    return checked;
}

/* The system options are not counted as one, since only some of them vary. */
static bool is_axis(const char *name)
{
    for (enum sweep_axis axis = 0; axis < AXIS_COUNT; axis++)
        if (axis != AXIS_OPTIONS && same_text(sweep_axis_name(axis), name))
            return true;
    return false;
}

static const char *option_values(const struct arguments *arguments,
                                 const struct option_spec *option, struct arena *arena)
{
    SCOPED(buffer) text = {0};
    const struct argument *value;
    for (size_t i = 0; (value = argument_at(arguments, option->name, i)); i++) {
        const char *file = value->tree ? NULL : undigested_file(option, value->text, arena);
        if (!file && option->traits & OPTION_PATH)
            file = value->text;
        buffer_add(&text, i ? ", " : "");
        if (file)
            buffer_format(&text, "%.*s%s", (int)(file - value->text), value->text, base_name(file));
        else
            buffer_add(&text, value->tree ? "as in the scenario" : value->text);
    }
    return arena_text(arena, buffer_text(&text));
}

struct fields sweep_options(const struct arguments *arguments, struct arena *arena)
{
    struct option_set set = arguments_options(arguments);
    size_t most = 0;
    while (option_set_at(set, most))
        most++;
    struct field *items = arena_allocate(arena, most, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < most; i++) {
        const struct option_spec *option = option_set_at(set, i);
        if (argument_given(arguments, option->name) && changes_runs(option->name) &&
            !is_axis(option->name))
            items[count++] = (struct field){option->name, option_values(arguments, option, arena)};
    }
    return (struct fields){.items = items, .count = count};
}

bool sweep_fingerprint(const struct sweep_setup *setup, uint64_t *fingerprint)
{
    const struct sweep *sweep = &setup->sweep;
    const struct session *session = &setup->session;
    const char *scenario = arguments_scenario(session->arguments);
    *fingerprint = hash_bytes(0, sweep->seeds, sweep->seed_count * sizeof *sweep->seeds);
    mix_text(fingerprint, PS_VERSION);
    mix_text(fingerprint, scenario ? base_name(scenario) : "");
    for (size_t i = 0; i < sweep->sizes[AXIS_WORKLOAD]; i++)
        mix_number(fingerprint, setup->workloads[i].source.digest);
    for (size_t i = 0; i < sweep->sizes[AXIS_CLUSTER]; i++)
        mix_number(fingerprint, sweep->values[AXIS_CLUSTER][i].cluster->source.digest);
    for (size_t i = 0; i < setup->policy_count; i++)
        mix_number(fingerprint, setup->policies[i].plugin.digest);
    for (size_t i = 0; i < sweep->sizes[AXIS_QUEUE]; i++)
        if (setup->queues[i].queue)
            mix_number(fingerprint, setup->queues[i].plugin.digest);
    if (session->rescheduler.library)
        mix_number(fingerprint, session->rescheduler.digest);
    for (size_t i = 0; i < sweep_scheduler_count(sweep); i++)
        mix_number(fingerprint, sweep->schedulers[i].context.included_digest);
    mix_number(fingerprint, session->running.source.digest);
    mix_number(fingerprint, session->queues.source.digest);
    mix_number(fingerprint, session->events.source.digest);
    if (session->network.source.path)
        mix_number(fingerprint, session->network.source.digest);
    if (session->inputs.speeds)
        mix_number(fingerprint, session->speeds.source.digest);
    struct fields more = session->inputs.extension ? extension.recorded(session->inputs.extension)
                                                   : (struct fields){0};
    for (size_t i = 0; i < more.count; i++)
        mix_text(fingerprint, more.items[i].value);
    return mix_options(fingerprint, session->arguments);
}
