/* From --queue and --rescheduler to what they name. */
#include "packsim_queue.h"
#include "replay/simulate.h"
#include "session/run_settings.h"

/* Both tables begin alike. */
struct table_head {
    uint32_t abi;
    const char *name;
};

/* The plug-in's `const struct ps_KIND packsim_KIND`, or NULL. */
static const void *load_table(struct plugin *plugin, const struct arguments *arguments,
                              const struct argument *value, const char *kind, const char **argument,
                              struct error *err)
{
    SCOPED(arena) arena = {0};
    const char *path = plugin_name_part(value->text, &arena), *rest = value->text + strlen(path);
    *argument = *rest ? rest + 1 : NULL;
    if (!plugin_open(plugin, arguments, value, path, err))
        return NULL;
    const void *table = plugin_symbol(plugin, arena_format(&arena, "packsim_%s", kind));
    struct table_head head = {0};
    if (table)
        memcpy(&head, table, sizeof head);
    if (!table)
        (void)fail_argument(err, value,
                            "%.300s is not a %s; define `const struct ps_%s packsim_%s` in it",
                            path, kind, kind, kind);
    else if (head.abi != PS_QUEUE_ABI)
        (void)fail_argument(err, value,
                            "%.300s has interface version %u, but this packsim has %d; set .abi to "
                            "PS_QUEUE_ABI and rebuild it against this packsim_queue.h",
                            path, head.abi, PS_QUEUE_ABI);
    else if (!head.name || !*head.name)
        (void)fail_argument(err, value, "%.300s gives its %s no name; set .name", path, kind);
    else
        return table;
    return NULL;
}

/* "1h:10h". Commas are left to part the values of a grid. */
static bool read_thresholds(struct las_thresholds *thresholds, const struct argument *value,
                            const char *text, struct error *err)
{
    SCOPED(arena) arena = {0};
    struct argument part = *value;
    for (int64_t last_ms = 0;; text++) {
        if (thresholds->count == MAX_LAS_THRESHOLDS)
            return fail_argument(err, value, "las has too many thresholds; give at most %d",
                                 MAX_LAS_THRESHOLDS);
        part.text = arena_text_n(&arena, text, strcspn(text, ":"));
        int64_t *ms = &thresholds->ms[thresholds->count++];
        if (!argument_duration(&part, ms, err))
            return false;
        if (*ms <= last_ms)
            return fail_argument(
                err, value, "each threshold must be above 0 and the one before, as in las:1h:10h");
        last_ms = *ms;
        text += strlen(part.text);
        if (!*text)
            return true;
    }
}

bool queue_choose(struct queue_choice *choice, const struct arguments *arguments,
                  const struct argument *value, struct error *err)
{
    SCOPED(arena) arena = {0};
    *choice = (struct queue_choice){.name = queue_own_name(value->text)};
    if (starts_with(value->text, "las:")) {
        *choice = (struct queue_choice){.name = "las", .argument = value->text + strlen("las:")};
        return read_thresholds(&choice->thresholds, value, choice->argument, err);
    }
    if (!names_plugin(plugin_name_part(value->text, &arena)))
        return choice->name || fail_unknown(value, "queue", queue_name_at, err);
    const struct ps_queue *queue =
        load_table(&choice->plugin, arguments, value, "queue", &choice->argument, err);
    if (!queue)
        return false;
    const char *lacks =
        !queue->key ? "has no key; set .key"
        : queue->backfill > PS_BACKFILL_NONE
            ? "has an unknown .backfill; use a value of enum ps_backfill"
        : queue->preempts && queue->backfill != PS_BACKFILL_ANY
            ? "preempts, and so cannot hold jobs back; set .backfill to PS_BACKFILL_ANY"
            : NULL;
    choice->name = queue->name;
    choice->queue = queue;
    return !lacks || fail_argument(err, value, "%.300s %s", value->text, lacks);
}

void queue_choice_apply(const struct queue_choice *choice, struct settings *settings)
{
    settings->queue = choice->name;
    settings->queue_plugin = choice->queue;
    settings->queue_argument = choice->argument;
    settings->las_thresholds = choice->thresholds;
}

bool rescheduler_choose(struct plugin *plugin, const struct arguments *arguments,
                        struct rescheduling *rescheduling, struct error *err)
{
    const struct argument *value = argument_at(arguments, "rescheduler", 0);
    if (!value)
        return true;
    if (!rescheduling->every_ms)
        return fail_argument(err, value,
                             "it would never be called; give --defragment, such as 10m");
    rescheduling->plugin =
        load_table(plugin, arguments, value, "rescheduler", &rescheduling->argument, err);
    return rescheduling->plugin &&
           (rescheduling->plugin->reschedule ||
            fail_argument(err, value, "%.300s does nothing; set .reschedule", value->text));
}
