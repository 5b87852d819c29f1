/* What a check says of its seeds, their noise and its load. */
#include "base/number.h"
#include "study/check/report/report.h"

bool limit_is_in_doubt(const struct limit *limit)
{
    return limit->verdict == TARGET_MET && !limit->certain;
}

struct human check_amount(double amount, enum metric_unit unit)
{
    return unit == UNIT_RATIO ? human_format("%s pt", human_number(100 * amount).text)
                              : human_metric(amount, unit);
}

static void say_seeds_needed(const struct limit *limit, struct buffer *out)
{
    if (limit->seeds_needed > MOST_SEEDS_ADVISED)
        buffer_add(out, " Not even a million seeds would do");
    else
        buffer_format(out, " It would take about %s seeds", human_count(limit->seeds_needed).text);
    if (limit->seeds_needed > MAX_CHECK_SEEDS)
        buffer_format(out, ", and a check takes %s", human_count(MAX_CHECK_SEEDS).text);
    buffer_add(out, "; a longer workload, a wider limit or a steadier metric needs fewer.");
}

void check_say_noise(const struct limit *limit, struct buffer *out)
{
    const struct target *target = &limit->target;
    struct human margin = check_amount(limit->margin, limit->unit);
    if (limit->seeds_needed > 0 && target->relative) {
        buffer_format(
            out,
            "The noise is too wide to see a change of the size of %s: that is %s, and %zu "
            "seeds leave \u00b1%s.",
            target->text, check_amount(limit_size(limit), limit->unit).text, limit->seeds,
            margin.text);
    } else if (limit_is_in_doubt(limit)) {
        buffer_format(out,
                      "The noise is too wide to tell whether %s holds: %zu seeds leave \u00b1%s, "
                      "which takes in the limit.",
                      target->text, limit->seeds, margin.text);
    }
    if (limit->seeds_needed > 0)
        say_seeds_needed(limit, out);
    if (limit->left_out && !isnan(limit->after) && !isnan(limit->bound))
        buffer_format(out,
                      "%s%s has no figure in %zu of the seeds, so %s is judged on the other %zu%s.",
                      out->length ? " " : "", target->metric, limit->left_out, target->text,
                      limit->seeds, limit->freedom ? "" : ", with no interval");
}

/* A new baseline is the time to learn that a limit is finer than its seeds can see. */
static void say_foreseen_noise(const struct check *check, const struct limit *limit,
                               struct buffer *out)
{
    struct limit later = limit_foreseen(&limit->target, &check->after);
    if (!limit->target.relative || later.seeds_needed == 0)
        return;
    buffer_format(out,
                  "The noise may be too wide to see a change of the size of %s: that is %s, and a "
                  "change that places jobs otherwise can bring \u00b1%s.",
                  limit->target.text, check_amount(limit_size(&later), limit->unit).text,
                  check_amount(later.margin, limit->unit).text);
    say_seeds_needed(&later, out);
}

static bool differs_by_seed(const struct baseline *baseline, const char *metric)
{
    double first = metrics_value(&baseline->seeds->metrics, metric);
    for (size_t i = 1; i < baseline->seed_count; i++)
        if (fabs(metrics_value(&baseline->seeds[i].metrics, metric) - first) > 0)
            return true;
    return false;
}

static bool seeds_differ(const struct check *check)
{
    bool differ = differs_by_seed(&check->after, "wait_s.mean") ||
                  differs_by_seed(&check->after, "utilization.allocated");
    for (size_t i = 0; i < check->limit_count; i++)
        differ |= differs_by_seed(&check->after, check->limits[i].target.metric);
    return differ;
}

bool check_replays_once(const struct check *check)
{
    const struct baseline *after = &check->after;
    return !check->two_folders && !check_is_seeded(check) &&
           same_text(baseline_fact(after, "settings.mode"), "replay") &&
           !same_text(baseline_fact(after, "inputs.workload.format"), "generator");
}

static void add_warning(struct report *report, const char *text)
{
    report_paragraph(report, TONE_WARNING, text);
}

static void report_load(const struct check *check, struct report *report)
{
    const char *load = baseline_fact(&check->after, "settings.load");
    struct human before = human_count(metrics_value(&check->before.metrics, "cluster.gpus"));
    struct human after = human_count(metrics_value(&check->after.metrics, "cluster.gpus"));
    struct arena *arena = &report->arena;
    if (check->load == LOAD_HELD)
        report_paragraph(
            report, TONE_PLAIN,
            arena_format(arena,
                         "The jobs arrive as in the baseline, where --load %s was of %s "
                         "GPUs; there are now %s.",
                         load, before.text, after.text));
    if (check->load != LOAD_RESCALED)
        return;
    const char *gaps = baseline_fact(&check->before, "settings.gap_scale");
    const char *jobs = baseline_fact(&check->before, "settings.steady_jobs");
    add_warning(report,
                arena_format(arena,
                             "Warning: --load %s fitted the demand to this cluster (%s GPUs, where "
                             "the baseline had %s), which hides any gain or loss of capacity. To "
                             "keep the baseline's demand, %s%s in place of --load.",
                             load, after.text, before.text,
                             jobs   ? "give --steady-jobs "
                             : gaps ? "give --gap-scale "
                                    : "give a fixed list of jobs",
                             jobs   ? jobs
                             : gaps ? gaps
                                    : ""));
}

static void report_pairing(const struct check *check, struct report *report)
{
    size_t before = baseline_runs(&check->before), after = baseline_runs(&check->after);
    struct seed_pairing pairing = pair_seeds(&check->before, &check->after);
    const char *varied = baseline_fact(&check->before, "inputs.other.vary");
    if (before > 1 && !same_text(varied, baseline_fact(&check->after, "inputs.other.vary")))
        add_warning(report, arena_format(&report->arena,
                                         "Warning: the baseline has --vary %s. Give the same, or "
                                         "the luck of one side can pass for a change.",
                                         varied ? varied : "none"));
    if (!pairing.paired && before + after > 2)
        add_warning(report,
                    arena_format(&report->arena,
                                 "Warning: the baseline has %s, so the runs are not paired and the "
                                 "intervals can be wide. Store it again with these seeds, from the "
                                 "inputs that it stands for.",
                                 before == 1 ? "only one run" : "other seeds"));
    else if (pairing.paired && pairing.common < after)
        add_warning(
            report,
            arena_format(&report->arena,
                         "Warning: the baseline has only %zu of these %zu seeds, so relative "
                         "limits are judged on those. Store it again with them all.",
                         pairing.common, after));
}

void report_seeds(const struct check *check, struct report *report)
{
    report_load(check, report);
    if (!check_is_seeded(check))
        return;
    for (size_t i = 0; i < check->limit_count; i++) {
        SCOPED(buffer) sentence = {0};
        if (check->updated)
            say_foreseen_noise(check, &check->limits[i], &sentence);
        if (!sentence.length)
            check_say_noise(&check->limits[i], &sentence);
        if (sentence.length)
            add_warning(report, sentence.text);
    }
    if (!check->is_first && !check->updated)
        report_pairing(check, report);
    if (check->after.seed_count > 1 && !seeds_differ(check) &&
        !baseline_fact(&check->after, "inputs.other.vary"))
        add_warning(report,
                    "Warning: the seeds changed nothing, so chance is not allowed for; for a "
                    "replayed trace, add --vary ties,arrivals.");
    else if (baseline_runs(&check->after) == 1 && !check_has_intervals(check))
        add_warning(report, "Warning: one seed gives no interval, so chance is not allowed for; "
                            "for ten, write --seeds 1..10.");
    else if (check_has_intervals(check) && !check->is_first)
        report_paragraph(
            report, TONE_PLAIN,
            arena_format(
                &report->arena,
                "Figures are means over the seeds. Noise is half of a %.4g%% interval%s, and "
                "a limit fails only if the figure is past it by more.",
                100 * (1 - check->false_alarms),
                check->false_alarms < FALSE_ALARMS ? " (95% over all limits)" : ""));
}
