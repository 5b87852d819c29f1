/* Each variant's CDFs, as means over the seeds with their bands. */
#include "report/charts/cdf.h"
#include "report/files/csv_writer.h"
#include "study/compare/report/plots.h"

struct mean_cdf {
    struct estimate share[DISTRIBUTION_STEPS];
    size_t first, last; /* as in struct cdf, over all the seeds */
};

static void mean_cdf_of(const struct comparison *comparison, size_t cell, enum histogram_kind kind,
                        struct mean_cdf *mean)
{
    size_t seeds = comparison->sweep->seed_count;
    const struct run_record *runs = &comparison->records->runs[cell * seeds];
    FREED struct run_counts *counts = allocate(seeds, sizeof *counts);
    FREED double *shares = allocate(seeds, sizeof *shares);
    mean->first = DISTRIBUTION_STEPS;
    mean->last = 0;
    for (size_t i = 0; i < seeds; i++) {
        counts[i] = run_record_counts(&runs[i], kind);
        if (counts[i].next) {
            mean->first = MIN(mean->first, counts[i].next->step);
            mean->last = MAX(mean->last, counts[i].end[-1].step);
        }
    }
    for (size_t step = 0; step < DISTRIBUTION_STEPS; step++) {
        if (step > mean->last + 1) {
            mean->share[step] = mean->share[step - 1];
            continue;
        }
        for (size_t i = 0; i < seeds; i++) {
            struct run_counts *run = &counts[i];
            for (; run->next && run->next < run->end && run->next->step <= step; run->next++)
                run->so_far += run->next->jobs;
            shares[i] = run->all > 0 ? run->so_far / run->all : (double)NAN;
        }
        mean->share[step] = estimate_of(&comparison->estimator, shares);
    }
}

static void add_rows(struct csv_writer *csv, const struct comparison *comparison,
                     const struct variant *variant, enum histogram_kind kind)
{
    struct mean_cdf cdf;
    mean_cdf_of(comparison, variant->cell, kind, &cdf);
    for (size_t step = cdf.first; step <= cdf.last; step++) {
        if (step > cdf.first && !(cdf.share[step].mean > cdf.share[step - 1].mean))
            continue;
        csv_text(csv, variant->one_case->title);
        csv_text(csv, variant->name);
        csv_word(csv, cdf_metric(kind));
        csv_number(csv, distribution_step(step));
        csv_number(csv, round(cdf.share[step].mean * 1e9) / 1e9);
        csv_number(csv, round(cdf.share[step].margin * 1e9) / 1e9);
        csv_number(csv, never_started(variant));
        csv_end_row(csv);
    }
}

bool write_cdf_csv(const struct comparison *comparison, struct folder *folder, struct error *err)
{
    struct csv_writer csv = {.file = folder_begin(folder, CDF_FILE, err)};
    if (!csv.file)
        return false;
    csv_headings(&csv, "case,variant,metric,value,share,share_margin,never_started");
    csv_end_row(&csv);
    for (size_t c = 0; c < comparison->case_count; c++)
        for (size_t i = 0; !comparison->cases[c].fill && i < comparison->variant_count; i++)
            for (enum histogram_kind kind = 0; kind < DISTRIBUTIONS; kind++)
                add_rows(&csv, comparison, &comparison->cases[c].variants[i], kind);
    csv_finish(&csv);
    return folder_end(folder, err);
}

/* A variant that drops its hardest jobs has the better curve, so its key says how many. */
static struct curve make_curve(struct case_plots *drawing, const struct variant *variant,
                               const struct cdf_plot *plot, const struct mean_cdf *cdf)
{
    double *y = arena_allocate(&drawing->arena, 3 * plot->count, sizeof *y);
    double *low = y + plot->count, *high = low + plot->count;
    for (size_t i = 0; i < plot->count; i++) {
        struct estimate share = cdf->share[plot->from + i];
        y[i] = share.mean;
        low[i] = fmax(share.mean - share.margin, 0);
        high[i] = fmin(share.mean + share.margin, 1);
    }
    const char *label = plot_label(drawing, variant, false);
    if (never_started(variant) > 0)
        label = arena_format(&drawing->arena, "%s (%s unstarted)", label,
                             human_number(never_started(variant)).text);
    bool banded = drawing->one_case->seeds_matter;
    return (struct curve){.label = label,
                          .count = plot->count,
                          .x = plot->x,
                          .y = y,
                          .low = banded ? low : NULL,
                          .high = banded ? high : NULL};
}

static bool draw_cdf(struct case_plots *drawing, enum histogram_kind kind, struct error *err)
{
    const struct variant *variants[MAX_CURVES];
    size_t count = plotted_variants(drawing, variants), first = DISTRIBUTION_STEPS, last = 0;
    FREED struct mean_cdf *cdfs = allocate(count, sizeof *cdfs);
    for (size_t i = 0; i < count; i++) {
        mean_cdf_of(drawing->comparison, variants[i]->cell, kind, &cdfs[i]);
        first = MIN(first, cdfs[i].first);
        last = MAX(last, cdfs[i].last);
    }
    struct cdf_plot plot;
    cdf_plot_init(&plot, kind, first, last);
    if (plot.count < 2)
        return true;
    struct curve curves[MAX_CURVES];
    for (size_t i = 0; i < count; i++)
        curves[i] = make_curve(drawing, variants[i], &plot, &cdfs[i]);
    plot.chart.curves = curves;
    plot.chart.curve_count = count;
    return draw_for_case(drawing, &plot.chart, err);
}

bool draw_cdfs(struct case_plots *drawing, struct error *err)
{
    return draw_cdf(drawing, OF_WAIT, err) && draw_cdf(drawing, OF_TURNAROUND, err) &&
           draw_cdf(drawing, OF_SLOWDOWN, err);
}
