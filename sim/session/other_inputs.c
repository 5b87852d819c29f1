#include "model/extension/extension.h"
#include "replay/simulate.h"
#include "session/load.h"

struct input_list {
    struct session *session;
    struct field *items;
    size_t count, capacity;
};

/* Of a system option given twice, the last counts. */
static void add(struct input_list *listing, const char *name, const char *value)
{
    for (size_t i = 0; i < listing->count; i++) {
        if (system_options_same(listing->items[i].name, name)) {
            listing->items[i].value = value;
            return;
        }
    }
    APPEND(listing->items, listing->count, listing->capacity, (struct field){name, value});
}

static const char *digest_text(struct input_list *listing, uint64_t digest)
{
    return arena_format(&listing->session->arena, "%016" PRIx64, digest);
}

/* A pipe cannot be read again, and a built-in file changes only with the program. */
static const char *file_text(struct input_list *listing, const char *path)
{
    const char *digest = file_digest_text(path, &listing->session->arena);
    return digest ? digest : base_name(path);
}

static void add_option(struct input_list *listing, const char *name, bool is_file)
{
    SCOPED(buffer) text = {0};
    const struct argument *value;
    for (size_t i = 0; (value = argument_at(listing->session->arguments, name, i)); i++)
        buffer_format(&text, "%s%s", i ? ", " : "",
                      is_file ? file_text(listing, value->text) : value->text);
    if (text.length)
        add(listing, name, arena_text(&listing->session->arena, text.text));
}

struct fields other_inputs(struct session *session)
{
    static const char *const reading[] = {"columns",         "mapping",    "cluster-columns",
                                          "cluster-mapping", "date-order", "decimal",
                                          "encoding"};
    static const char *const money[] = {"electricity", "pue", "rent-after"};
    struct input_list listing = {.session = session};
    if (session->policy.plugin.digest)
        add(&listing, "plugin", digest_text(&listing, session->policy.plugin.digest));
    if (session->queue.plugin.digest)
        add(&listing, "queue-plugin", digest_text(&listing, session->queue.plugin.digest));
    if (session->rescheduler.digest)
        add(&listing, "rescheduler", digest_text(&listing, session->rescheduler.digest));
    add_option(&listing, "catalogue", true);
    if (session->inputs.speeds)
        add(&listing, "speeds", digest_text(&listing, session->speeds.source.digest));
    if (session->network.source.path)
        add(&listing, "topology", digest_text(&listing, session->network.source.digest));
    else
        add_option(&listing, "topology", false);
    if (locality_use_named(argument_text(session->arguments, "locality")) ||
        argument_count(session->arguments, "locality") > 1)
        add_option(&listing, "locality", false);
    add_option(&listing, "measured-on", false);
    add_option(&listing, "estimates", false);
    add_option(&listing, "from", false);
    add_option(&listing, "to", false);
    add_option(&listing, "steady", false);
    add_option(&listing, "steady-jobs", false);
    add_option(&listing, "cap-duration", false);
    if (session->settings.vary)
        add(&listing, "vary", vary_text(session->settings.vary));
    for (size_t i = 0; i < COUNT_OF(reading); i++)
        add_option(&listing, reading[i], false);
    for (size_t i = 0; i < COUNT_OF(money); i++)
        add_option(&listing, money[i], false);
    for (size_t i = 0; model_option_at(i); i++)
        add_option(&listing, model_option_at(i)->name, false);
    for (size_t i = 0; i < session->system_context.options.count; i++) {
        struct field option = session->system_context.options.items[i];
        add(&listing, option.name,
            system_option_is_path(option.name) ? file_text(&listing, option.value) : option.value);
    }
    if (session->system_context.included_digest)
        add(&listing, "included", digest_text(&listing, session->system_context.included_digest));
    struct fields more = session->inputs.extension ? extension.recorded(session->inputs.extension)
                                                   : (struct fields){0};
    for (size_t i = 0; i < more.count; i++)
        add(&listing, more.items[i].name, more.items[i].value);
    struct fields others = {.items = arena_duplicate(&session->arena, listing.items, listing.count,
                                                     sizeof(struct field)),
                            .count = listing.count};
    free(listing.items);
    return others;
}
