/* The CDFs of a run, as a table and as plots. */
#include "report/charts/cdf.h"
#include "study/run/report/parts.h"

void run_cdf_csv(const struct result *result, struct csv_writer *csv)
{
    csv_headings(csv, "metric,value,jobs,share");
    csv_end_row(csv);
    for (enum histogram_kind kind = 0; result->distributions && kind < DISTRIBUTIONS; kind++) {
        struct cdf cdf;
        cdf_of(&result->distributions[kind], &cdf);
        for (size_t step = cdf.first; step <= cdf.last; step++) {
            if (!result->distributions[kind].jobs[step])
                continue;
            csv_word(csv, cdf_metric(kind));
            csv_number(csv, distribution_step(step));
            csv_number(csv, round(cdf.share[step] * cdf.jobs));
            csv_number(csv, cdf.share[step]);
            csv_end_row(csv);
        }
    }
}

static bool plot_cdf(struct run_plots *plots, enum histogram_kind kind)
{
    const struct result *result = plots->result;
    struct cdf cdf;
    struct cdf_plot plot;
    cdf_of(&result->distributions[kind], &cdf);
    cdf_plot_init(&plot, kind, cdf.first, cdf.last);
    if (plot.count < 2)
        return true;
    double unstarted = run_value(result, "jobs.total") - run_value(result, "jobs.started");
    plot.chart.subtitle =
        arena_format(&plots->arena, "%s of %s jobs; %s rejected or left waiting",
                     human_count(cdf.jobs).text, run_figure(result, "jobs.total").text,
                     unstarted > 0 ? human_count(unstarted).text : "none");
    plot.chart.curves =
        &(struct curve){.count = plot.count, .x = plot.x, .y = cdf.share + plot.from};
    plot.chart.curve_count = 1;
    plot.chart.file_only = kind == OF_WAIT; /* the page has the same curve upside down */
    return chart_draw(plots->target, &plot.chart, plots->err);
}

bool plot_cdfs(struct run_plots *plots)
{
    return !plots->result->distributions ||
           (plot_cdf(plots, OF_WAIT) && plot_cdf(plots, OF_TURNAROUND) &&
            plot_cdf(plots, OF_SLOWDOWN));
}
