/* The disciplines, models and statistics that the build found. */
#include "replay/registry.h"

#include "replay/queues/keyed/plugin.h"

#define ENTRY(name) extern const struct discipline queue_##name;
#include "queues.inc"
#undef ENTRY
#define ENTRY(name) extern const struct model model_##name;
#include "models.inc"
#undef ENTRY
#define ENTRY(name) extern const struct model statistic_##name;
#include "statistics.inc"
#undef ENTRY

static const struct discipline *const disciplines[] = {
#define ENTRY(name) &queue_##name,
#include "queues.inc"
#undef ENTRY
};

const struct model *const registered_models[] = {
#define ENTRY(name) &model_##name,
#include "models.inc"
#undef ENTRY
#define ENTRY(name) &statistic_##name,
#include "statistics.inc"
#undef ENTRY
    NULL,
};

size_t queue_discipline_count(void)
{
    return COUNT_OF(disciplines);
}

const char *queue_discipline_name(size_t index)
{
    return disciplines[index]->name;
}

const char *queue_discipline_summary(size_t index)
{
    return disciplines[index]->summary;
}

const struct discipline *discipline_find(const char *name, struct error *err)
{
    name = !name ? DEFAULT_QUEUE : same_text(name, "backfill") ? queue_easy.name : name;
    for (size_t i = 0; i < COUNT_OF(disciplines); i++)
        if (same_text(disciplines[i]->name, name))
            return disciplines[i];
    SCOPED(buffer) known = {0};
    for (size_t i = 0; i < COUNT_OF(disciplines); i++)
        buffer_format(&known, "%s%s", i ? ", " : "", disciplines[i]->name);
    (void)fail(err, "--queue: there is no queue \"%s\"; use one of %s", name, known.text);
    return NULL;
}

const char *queue_own_name(const char *name)
{
    const struct discipline *discipline = discipline_find(name, &(struct error){0});
    return discipline ? discipline->name : NULL;
}

const struct discipline *discipline_of(const struct settings *settings, struct error *err)
{
    return settings->queue_plugin ? discipline_of_plugin(settings->queue_plugin)
                                  : discipline_find(settings->queue, err);
}

struct queue_traits queue_traits_of(const struct settings *settings)
{
    const struct discipline *discipline = discipline_of(settings, &(struct error){0});
    if (!discipline)
        return (struct queue_traits){0};
    if (discipline->traits) {
        struct queue_traits traits = *discipline->traits;
        traits.line_key = discipline->ordering->key;
        return traits;
    }
    const struct backfill *backfill = discipline->backfill;
    bool by_duration = discipline->ordering == &order_by_duration;
    bool by_estimate = by_duration && settings->estimates.source != ESTIMATES_DEFAULT;
    return (struct queue_traits){
        .keeps_jobs = !discipline->admission->rejects_misfits,
        .starts_all_that_fit = !backfill->holds_back && !discipline->admission->room,
        .has_quotas = discipline->admission == &admit_within_quota,
        .preempts = discipline->preemption != NULL,
        .suspends = discipline->preemption && discipline->preemption->suspends,
        .orders_by_duration = by_duration,
        .plans_by_time_limit =
            backfill->needs == INDEX_ROOM_AND_TIME || discipline->ordering->reads_estimates,
        .line_key = discipline->ordering->keying || by_estimate ? NULL
                    : backfill->holds_back                      ? discipline->ordering->key
                                                                : order_by_arrival.key};
}

const struct option_spec *model_option_at(size_t index)
{
    ensure(index <= MAX_MODEL_OPTIONS);
    for (const struct model *const *model = registered_models; *model; model++)
        for (const struct option_spec *option = (*model)->options; option && option->name; option++)
            if (index-- == 0)
                return option;
    return NULL;
}

double run_option(const struct run *run, const char *name)
{
    size_t index = 0;
    while (model_option_at(index) && !same_text(model_option_at(index)->name, name))
        index++;
    ensure(model_option_at(index));
    return run_settings(run)->model_options[index];
}
