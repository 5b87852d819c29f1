/* A run's page, and the plots on it. Each call drafts its files. */
#pragma once

#include "model/result.h"
#include "report/charts/chart.h"

bool run_page_write(const struct result *result, struct report_target *target, struct error *err);

/* What the plots of one run share. */
struct run_plots {
    const struct result *result;
    struct report_target *target;
    struct error *err;
    struct arena arena; /* for their data */
};

/* Along time, or along arrived demand in a fill. The last three draw only where they apply. */
bool plot_utilization(struct run_plots *plots);
bool plot_fragmentation(struct run_plots *plots);
bool plot_backlog(struct run_plots *plots);
bool plot_queues(struct run_plots *plots);
bool plot_tenants(struct run_plots *plots);

/* Of the run as a whole. */
bool plot_ledger(struct run_plots *plots);
bool plot_nofit(struct run_plots *plots);
bool plot_waits(struct run_plots *plots);
bool plot_devices(struct run_plots *plots);
