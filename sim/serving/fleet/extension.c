#include "model/extension/extension.h"

#include "serving/report/report.h"

static struct fields recorded(const void *loaded)
{
    return ((const struct service_fleet *)loaded)->recorded;
}

/* The options are found again, as the runs may have been made by other ranks or before a resume. */
static void note_unused_benchmarks(const void *loaded, const struct cluster *const *clusters,
                                   size_t count, struct notices *notices)
{
    const struct service_fleet *fleet = loaded;
    if (!fleet->benchmarks || fleet->has_one_cluster)
        return;
    for (size_t i = 0; i < count; i++) {
        struct options_inputs inputs = fleet_options_inputs(fleet, clusters[i]);
        SCOPED(serving_options) options = {0};
        options_find(&inputs, &options);
    }
    benchmarks_report_unused(fleet->benchmarks, notices);
}

const struct extension extension = {.options = fleet_options,
                                    .open = fleet_open,
                                    .close = fleet_close,
                                    .recorded = recorded,
                                    .prepare = fleet_prepare,
                                    .discard = fleet_discard,
                                    .model = &fleet_autoscaler,
                                    .measures = {"serving.attainment", "serving.gpu_hours",
                                                 "serving.cost_per_million_tokens", "wait_s.mean"},
                                    .note_clusters = note_unused_benchmarks,
                                    .answer = serving_answer,
                                    .tables = serving_tables,
                                    .keys = serving_keys,
                                    .page = serving_page,
                                    .files = serving_files};
