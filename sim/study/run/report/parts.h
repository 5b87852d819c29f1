/* A run's figures in words, for the terminal and the page alike. */
#pragma once

#include "base/number.h"
#include "model/result.h"
#include "report/charts/chart.h"
#include "report/files/csv_writer.h"
#include "report/grid.h"

#define BOOKINGS_NOTE "Figures are bookings, not measured GPU activity."

double run_value(const struct result *result, const char *dotted);        /* NaN if absent */
struct human run_figure(const struct result *result, const char *dotted); /* in its unit */
struct human run_gpus(const struct result *result); /* that were there, on average */
bool run_capacity_varies(
    const struct result *result); /* nodes are per-use, or retired in the run */
bool run_is_fill(const struct result *result);
bool run_has_waits(const struct result *result); /* could a job wait, and did any start? */

/* Each appends. */
void run_subject(const struct result *result, struct buffer *out); /* "jobs.csv on nodes.csv" */
void run_method(const struct result *result, struct buffer *out);  /* "replay, best-fit, ..." */
void run_answer(const struct result *result, struct buffer *out);

/* Fills an empty grid with a topic and a line of figures for each topic that applies. */
void run_findings(const struct result *result, struct grid *grid);

/* groups.c. A table of a group of metrics; and one for each column of --by. */
void add_device_table(const struct result *result, struct report *page, const char *group,
                      const char *heading);
void add_job_table(const struct result *result, struct report *page, const char *group,
                   const char *heading);
void add_level_table(const struct result *result, struct report *page);
void add_tag_tables(const struct result *result, struct report *report, bool on_page);

/* A run's page, and the plots on it. Each call drafts its files. */
bool run_page_write(const struct result *result, struct report_target *target, struct error *err);

/* What the plots of one run share. */
struct run_plots {
    const struct result *result;
    struct report_target *target;
    struct error *err;
    struct arena arena; /* for their data */
};

/* The largest unit of which a span has a few. */
struct time_unit {
    const char *name;
    double ms;
};
struct time_unit time_unit_for(double span_ms);

/* backtest.c. Each does nothing unless the trace records waits. */
void say_backtest(const struct result *result, struct buffer *out);
void add_backtest_tables(const struct result *result, struct report *page);
bool plot_backtest(struct run_plots *plots);

/* Along time, or along arrived demand in a fill. The last four draw only where they apply. */
bool plot_utilization(struct run_plots *plots);
bool plot_fragmentation(struct run_plots *plots);
bool plot_capacity(struct run_plots *plots);
bool plot_backlog(struct run_plots *plots);
bool plot_queues(struct run_plots *plots);
bool plot_tenants(struct run_plots *plots);

/* Of the run as a whole. */
bool plot_ledger(struct run_plots *plots);
bool plot_nofit(struct run_plots *plots);
bool plot_waits(struct run_plots *plots);
bool plot_cdfs(struct run_plots *plots); /* each only if the jobs differ in it */
bool plot_devices(struct run_plots *plots);
const char *device_scale_label(const struct result *result); /* for a map of result.device_mean */

void run_cdf_csv(const struct result *result, struct csv_writer *csv);

/* topology.c. Each does nothing without a topology. */
void add_span_headings(const struct result *result, struct csv_writer *csv);
void add_span_cells(const struct result *result, size_t outcome, struct csv_writer *csv);
void add_domain_cell(const struct result *result, uint32_t node, struct csv_writer *csv);
bool plot_domains(struct run_plots *plots);
