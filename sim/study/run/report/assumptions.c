#include "study/run/report/assumptions.h"

#include "replay/simulate.h"
#include "study/run/report/parts.h"

const char *assumption_text(enum assumption assumption)
{
    switch (assumption) {
    case ASSUMES_FREE_SHARING:
        return "jobs that share a GPU do not slow each other; see --slowdown";
    case ASSUMES_SAME_SPEED:
        return "a job takes as long on every GPU model; see --speeds";
    case ASSUMES_KNOWN_DURATIONS:
        return "the scheduler knows true durations, which a real one can only estimate; see "
               "--estimates";
    case ASSUMES_NO_CHECKPOINTS:
        return "an evicted job with no checkpoints begins again; see --checkpoint";
    default:
        return "waits include the jobs that arrived in the warm-up";
    }
}

static bool some_job_lacks(const struct workload *workload, bool checkpoint)
{
    for (size_t i = 0; workload && i < workload->count; i++) {
        const struct job_detail *detail = job_detail(workload, &workload->jobs[i]);
        if (workload->jobs[i].duration_ms != TIME_ENDLESS &&
            !(workload->jobs[i].flags & JOB_TEMPLATE) &&
            !(checkpoint ? detail->checkpoint_ms : detail->time_limit_ms))
            return true;
    }
    return !workload;
}

static bool knows_true_durations(struct assumption_facts facts)
{
    const struct settings *settings = facts.settings;
    struct queue_traits queue = queue_traits_of(settings);
    enum estimate_source source = settings->estimates.source;
    bool orders = facts.waited > 0 && queue.orders_by_duration;
    bool reads = orders || (facts.waited > 0 && queue.plans_by_time_limit) ||
                 (settings->policy && ps_policy_sees_time(settings->policy));
    if (source > ESTIMATES_TIME_LIMIT)
        return reads && source == ESTIMATES_EXACT;
    return (orders && source == ESTIMATES_DEFAULT) ||
           (reads && some_job_lacks(facts.workload, false));
}

unsigned assumptions_of(struct assumption_facts facts)
{
    const struct settings *settings = facts.settings;
    unsigned assumed = 0;
    /* All are about the workload's own jobs. */
    if (facts.workload && (!facts.workload->count || facts.workload->jobs->flags & JOB_TEMPLATE))
        return 0;
    if (facts.most_tenants > 1 && !settings->slowdown &&
        !(facts.speeds && speeds_next_tenants(facts.speeds, 1)))
        assumed |= ASSUMES_FREE_SHARING;
    if (facts.models_used > 1 && !facts.speeds)
        assumed |= ASSUMES_SAME_SPEED;
    if (knows_true_durations(facts))
        assumed |= ASSUMES_KNOWN_DURATIONS;
    if (facts.evictions > 0 && !settings->checkpoint_ms && some_job_lacks(facts.workload, true))
        assumed |= ASSUMES_NO_CHECKPOINTS;
    if (facts.waited > 0 && settings->warmup_ms > 0)
        assumed |= ASSUMES_WAITS_IN_WARMUP;
    return assumed;
}

unsigned run_assumptions(const struct result *result)
{
    struct assumption_facts facts = {.settings = &result->settings,
                                     .workload = result->inputs.workload,
                                     .speeds = result->inputs.speeds,
                                     .most_tenants = run_value(result, "sharing.most_tenants"),
                                     .evictions =
                                         evictions_in(&result->metrics) -
                                         fmax(run_value(result, "evictions.suspensions"), 0),
                                     .waited = run_value(result, "jobs.waited")};
    for (size_t i = 0; i < result->metrics.count; i++) {
        const struct metric *metric = &result->metrics.items[i];
        facts.models_used += same_text(metric->path[0], "by_model") &&
                             same_text(metric->path[2], "jobs") && metric->value > 0;
    }
    return run_is_fill(result) ? 0 : assumptions_of(facts);
}

bool notice_is_caveat(const struct notice *notice)
{
    return !same_text(notice->code, "Sampled") && !same_text(notice->code, "Model");
}

void report_caveats(struct report *report, unsigned assumptions, const struct notices *notices)
{
    for (size_t i = 0; i < notices->count; i++)
        if (notice_is_caveat(&notices->items[i]))
            report_item(report, arena_format(&report->arena, "%s: %s", notices->items[i].code,
                                             notices->items[i].message));
    for (unsigned each = 1; each < ASSUMPTIONS_END; each *= 2)
        if (assumptions & each)
            report_item(report, arena_format(&report->arena, "Assumed: %s",
                                             assumption_text((enum assumption)each)));
}

void caveat_codes(const struct notices *notices, const char *except, struct buffer *out)
{
    size_t listed = 0;
    for (size_t i = 0; i < notices->count; i++) {
        const struct notice *notice = &notices->items[i];
        if (notice_is_caveat(notice) && !same_text(notice->code, except) &&
            notices_find(notices, notice->code) == notice)
            buffer_format(out, "%s%s", listed++ ? ", " : "", notice->code);
    }
}

void report_caveats_briefly(struct report *report, unsigned assumptions,
                            const struct notices *notices)
{
    SCOPED(buffer) codes = {0};
    caveat_codes(notices, NULL, &codes);
    if (codes.length)
        report_item(report, arena_format(&report->arena, "Notices that bear on this answer: %s",
                                         codes.text));
    report_caveats(report, assumptions, &(struct notices){0});
}
