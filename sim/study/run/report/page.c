#include "model/extension/extension.h"
#include "report/glossary.h"
#include "study/run/report/assumptions.h"
#include "study/run/report/parts.h"

static void add_tiles(const struct result *result, struct report *page, struct arena *arena)
{
    const char *when = run_is_fill(result) ? "at the end" : "on average";
    report_tile(page, "GPUs allocated", run_figure(result, "utilization.allocated").text,
                arena_format(arena, "of %s, %s", run_gpus(result).text, when));
    report_tile(page, "Fragmented", run_figure(result, "fragmentation.mean").text,
                "free, but of no use to the next job");
    if (run_has_waits(result))
        report_tile(page, "Wait, p95", run_figure(result, "wait_s.p95").text,
                    arena_format(arena, "median %s", run_figure(result, "wait_s.p50").text));
    report_tile(page, "Did not fit at first", run_figure(result, "nofit.rate").text,
                arena_format(arena, "%s of %s jobs", run_figure(result, "nofit.count").text,
                             run_figure(result, "nofit.out_of").text));
    report_tile(
        page, "Rejected or waiting",
        human_count(run_value(result, "jobs.total") - run_value(result, "jobs.started")).text,
        arena_format(arena, "%s would never fit", run_figure(result, "nofit.by_cause.never").text));
}

static void add_causes(const struct result *result, struct report *page)
{
    struct grid grid = {0};
    GRID_COLUMNS(&grid, LEFT("Cause"), RIGHT("Jobs"), LEFT("Meaning"));
    for (int cause = PS_NEVER; cause < PS_CAUSE_COUNT; cause++) {
        const char *name = ps_cause_name((enum ps_cause)cause);
        GRID_TEXTS(&grid, name,
                   run_figure(result, arena_format(&grid.arena, "nofit.by_cause.%s", name)).text,
                   cause_meaning((enum ps_cause)cause));
    }
    report_table(page, "What jobs met at their first failed try", &grid);
    if (run_value(result, "nofit.by_reason.quota_exceeded") > 0)
        report_paragraph(page, TONE_PLAIN,
                         arena_format(&page->arena,
                                      "For %s of those under never and full, it was a quota or a "
                                      "limit that left no room, whatever the nodes had free.",
                                      run_figure(result, "nofit.by_reason.quota_exceeded").text));
    report_paragraph(
        page, TONE_FAINT,
        arena_format(
            &page->arena,
            "A reason or cause is each job's nearest miss, and one free GPU can be that of "
            "thousands. What binds is %s: its relief would start the most.",
            binding_name(result->binding.kind)));
}

static void add_tables(const struct result *result, struct report *page)
{
    struct grid findings = {0};
    run_findings(result, &findings);
    report_heading(page, "Figures");
    report_table(page, NULL, &findings);
    if (run_value(result, "nofit.count") > 0)
        add_causes(result, page);
    add_backtest_tables(result, page);

    if (run_value(result, "topology.multi_node_jobs") > 0) {
        report_heading(page, "Domains that multi-node jobs spanned");
        add_level_table(result, page);
    }
    if (run_value(result, "cluster.gpus") > 0) {
        report_heading(page, "By hardware");
        add_device_table(result, page, "by_class", "Hardware class");
        add_device_table(result, page, "by_model", "Model");
        add_device_table(result, page, "by_sharing", "Sharing class");
        report_paragraph(
            page, TONE_FAINT,
            "A class's or model's shares are of its own GPUs; a sharing class's are of "
            "the whole cluster.");
    }
    if (run_value(result, "jobs.total") > 0) {
        report_heading(page, "By kind of job");
        add_job_table(result, page, "by_size", "GPUs asked for");
        if (result->inputs.workload->queues.count > 1)
            add_job_table(result, page, "by_queue", "Queue");
        add_tag_tables(result, page, true);
    }
}

static void add_assumptions(const struct result *result, struct report *page, struct arena *arena)
{
    report_heading(page, "How to read the figures");
    report_item(page,
                BOOKINGS_NOTE " Each physical device counts as one GPU, however it is shared.");
    report_item(page,
                run_is_fill(result)
                    ? "In a fill, jobs never leave and never wait; figures are those at the end."
                    : "Means are over the time in which jobs arrive, less any warm-up. "
                      "GPU-hours cover the whole run. Waits are of the jobs that started, less "
                      "those already running.");
    for (size_t i = 0; i < result->notices.count; i++)
        if (!notice_is_caveat(&result->notices.items[i]))
            report_item(page, arena_format(arena, "%s: %s", result->notices.items[i].code,
                                           result->notices.items[i].message));
}

static bool add_plots(struct run_plots *plots)
{
    return plot_utilization(plots) && plot_capacity(plots) && plot_ledger(plots) &&
           plot_waits(plots) && plot_backtest(plots) && plot_backlog(plots) && plot_nofit(plots) &&
           plot_fragmentation(plots) && plot_queues(plots) && plot_cdfs(plots) &&
           plot_tenants(plots) && plot_domains(plots) && plot_devices(plots);
}

bool run_page_write(const struct result *result, struct report_target *target, struct error *err)
{
    struct run_plots plots = {.result = result, .target = target, .err = err};
    SCOPED(buffer) subject = {0}, method = {0}, answer = {0};
    run_subject(result, &subject);
    run_method(result, &method);
    run_answer(result, &answer);

    struct report *page = &target->page;
    report_title(page, target->title ? target->title : subject.text,
                 target->title ? arena_format(&plots.arena, "%s: %s", subject.text, method.text)
                               : method.text);
    report_answer(page, TONE_STRONG, answer.text);
    /* A Slurm site has ten caveats, which would push the figures off a first screen. */
    add_tiles(result, page, &plots.arena);
    report_caveats(page, run_assumptions(result), &result->notices);
    bool written = (!result->extension || extension.page(result, target, err)) &&
                   (target->no_plots || add_plots(&plots));
    add_tables(result, page);
    add_assumptions(result, page, &plots.arena);
    written = target_write_page(target, written, err);

    arena_release(&plots.arena);
    return written;
}
