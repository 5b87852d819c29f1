#include "study/run/report/parts.h"

enum { MAX_LISTED = 4 };

/* A line of figures being put together. */
struct finding {
    const struct result *result;
    struct buffer text;
    const char *separator; /* before the next figure */
};

static void add(struct finding *line, const char *before, const char *figure, const char *after)
{
    buffer_add(&line->text, line->text.length ? line->separator : "");
    size_t start = line->text.length;
    buffer_format(&line->text, "%s%s%s", before, figure, after);
    for (size_t i = start; i < line->text.length; i++)
        if (line->text.text[i] == ' ')
            line->text.text[i] = GRID_GLUE;
    line->separator = ", ";
}

static void add_known(struct finding *line, const char *before, const char *metric,
                      const char *after)
{
    if (isfinite(run_value(line->result, metric)))
        add(line, before, run_figure(line->result, metric).text, after);
}

static void add_nonzero(struct finding *line, const char *before, const char *metric,
                        const char *after)
{
    if (run_value(line->result, metric) > 0)
        add_known(line, before, metric, after);
}

/* The largest metric under group.part (or under group, if part is NULL), as "name value". */
static void add_largest(struct finding *line, const char *group, const char *part)
{
    const struct metrics *metrics = &line->result->metrics;
    FREED bool *listed = allocate(metrics->count + 1, sizeof *listed);
    for (size_t count = 0;; count++) {
        const struct metric *largest = NULL;
        for (size_t i = 0; i < metrics->count; i++) {
            const struct metric *metric = &metrics->items[i];
            if (!listed[i] && metric->value > (largest ? largest->value : 0) &&
                same_text(metric->path[0], group) && (!part || same_text(metric->path[1], part)))
                largest = metric;
        }
        if (!largest)
            break;
        if (count == MAX_LISTED) {
            add(line, "and others", "", "");
            break;
        }
        listed[largest - metrics->items] = true;
        add(line, largest->path[part ? 2 : 1], " ",
            human_metric(largest->value, largest->unit).text);
    }
}

static void jobs_line(struct finding *line)
{
    add_known(line, "", "jobs.total", "");
    line->separator = ": ";
    add_known(line, "", "jobs.started", " started");
    line->separator = " ";
    add_nonzero(line, "(", "jobs.waited", " after a wait)");
    line->separator = ", ";
    add_known(line, "", "jobs.rejected", " rejected");
    add_nonzero(line, "", "jobs.waiting", " still waiting");
    line->separator = "; ";
    add_nonzero(line, "", "jobs.in_place", " already running, left out of waits and turnaround");
    add_nonzero(line, "", "serving.withdrawn", " more withdrawn while waiting as replicas");
}

static void booked_line(struct finding *line)
{
    add_known(line, "GPUs ", "utilization.allocated", "");
    line->separator = " ";
    add_known(line, "(", "utilization.requested", " requested)");
    line->separator = ", ";
    add_nonzero(line, "CPU ", "utilization.cpu", "");
    add_nonzero(line, "host memory ", "utilization.memory", "");
}

static void class_line(struct finding *line)
{
    const struct metrics *metrics = &line->result->metrics;
    size_t classes = 0;
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = &metrics->items[i];
        if (same_text(metric->path[0], "by_class") && same_text(metric->path[2], "allocated") &&
            isfinite(metric->value)) {
            add(line, metric->path[1], " ", human_percent(metric->value).text);
            classes++;
        }
    }
    if (classes < 2)
        buffer_clear(&line->text);
}

static void fill_line(struct finding *line)
{
    add_known(line, "", "fill.allocated_at_50", " allocated at 50% arrived demand");
    add_known(line, "", "fill.allocated_at_100", " at 100%");
}

static void add_spread(struct finding *line, const char *group)
{
    static const char *const parts[] = {"mean", "p50", "p95", "max"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        add(line, parts[i], " ",
            run_figure(line->result, human_format("%s.%s", group, parts[i]).text).text);
}

static void waits_line(struct finding *line)
{
    if (run_has_waits(line->result))
        add_spread(line, "wait_s");
}

static void turnaround_line(struct finding *line)
{
    if (!run_has_waits(line->result) || !(run_value(line->result, "turnaround_s.jobs") > 0))
        return;
    add_known(line, "mean ", "turnaround_s.mean", "");
    add_known(line, "p95 ", "turnaround_s.p95", "");
    add_known(line, "bounded slowdown ", "bounded_slowdown.mean", "");
    line->separator = " ";
    if (run_value(line->result, "turnaround_s.jobs") < run_value(line->result, "jobs.total"))
        add_known(line, "(of ", "turnaround_s.jobs", " finished)");
}

static void holds_line(struct finding *line)
{
    if (!(run_value(line->result, "held_s.jobs") > 0))
        return;
    add_known(line, "", "held_s.jobs", " of the jobs");
    add_known(line, "at most ", "held_s.max", "");
    line->separator = "; of the mean wait, ";
    add_nonzero(line, "", "held_s.by_cause.not_eligible", " until eligible");
    add_nonzero(line, "", "held_s.by_cause.limit", " by a limit");
}

static void hardware_waits_line(struct finding *line)
{
    if (run_value(line->result, "held_s.jobs") > 0)
        add_spread(line, "hardware_wait_s");
}

static void recorded_line(struct finding *line)
{
    if (run_is_fill(line->result) || !(run_value(line->result, "recorded_wait_s.jobs") > 0))
        return;
    add_spread(line, "recorded_wait_s");
    line->separator = " ";
    add_known(line, "(the trace's own waits, of ", "recorded_wait_s.jobs", " jobs)");
}

static void reasons_line(struct finding *line)
{
    if (!(run_value(line->result, "nofit.count") > 0))
        return;
    add(line, "bound by ", binding_name(line->result->binding.kind), "");
    line->separator = "; nearest misses: ";
    add_largest(line, "nofit", "by_reason");
}

static void causes_line(struct finding *line)
{
    add_largest(line, "nofit", "by_cause");
}

static void refusals_line(struct finding *line)
{
    add_largest(line, "refusals", NULL);
}

static void fragmentation_line(struct finding *line)
{
    add_known(line, "", "fragmentation.mean", " of capacity");
    line->separator = ": ";
    add_largest(line, "fragmentation", "by_cause");
}

static void ledger_line(struct finding *line)
{
    static const char *const terms[] = {"requested", "rounding", "fragmented", "idle", "offline"};
    double capacity = run_value(line->result, "gpu_hours.capacity");
    if (!(capacity > 0))
        return;
    add(line, "", human_number(capacity).text, "");
    line->separator = " = ";
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        double hours = run_value(line->result, human_format("gpu_hours.%s", terms[i]).text);
        if (hours > 0) {
            add(line, human_number(hours).text, " ", terms[i]);
            line->separator = " + ";
        }
    }
}

static void topology_line(struct finding *line)
{
    const struct metrics *metrics = &line->result->metrics;
    const char *jobs = "topology.multi_node_jobs";
    add_known(line, "", jobs,
              run_value(line->result, jobs) == 1 ? " multi-node job" : " multi-node jobs");
    line->separator = ": ";
    double domains = 0; /* a level's first metric */
    for (const struct metric *at = metrics->items; at < metrics->items + metrics->count; at++) {
        if (!same_text(at->path[0], "topology_by_level") || level_is_node(at->path[1]))
            continue;
        domains = same_text(at->path[2], "domains") ? at->value : domains;
        if (domains > 1 && same_text(at->path[2], "in_one_domain") && isfinite(at->value))
            add(line, human_percent(at->value).text, " in one ", at->path[1]);
    }
    line->separator = "; ";
    add_nonzero(line, "", "topology.too_large_jobs", " too large for any domain");
    line->separator = "; ";
    add_nonzero(line, "mean wait with a level ", "topology.mean_wait_s", "");
    line->separator = "; ";
    add_known(line, "preference met for ", "topology.preference_met", "");
}

static void sharing_line(struct finding *line)
{
    if (!(run_value(line->result, "sharing.most_tenants") > 1))
        return;
    add_known(line, "", "sharing.tenants_per_device", " tenants per busy GPU");
    add_known(line, "at most ", "sharing.most_tenants", "");
    line->separator = "; ";
    add(line, "a crash takes down ",
        human_hundredths(run_value(line->result, "sharing.crash_neighbours")).text, " others");
}

static void overcommit_line(struct finding *line)
{
    add_nonzero(line, "GPU memory at risk for ", "sharing.overcommit_jobs", " jobs");
    add_nonzero(line, "", "sharing.overcommit_time", " of the time");
}

static void evictions_line(struct finding *line)
{
    add_nonzero(line, "preempted ", "evictions.preemptions", "");
    add_nonzero(line, "moved ", "evictions.moves", "");
    add_nonzero(line, run_capacity_varies(line->result) ? "as nodes failed or left " : "by faults ",
                "evictions.by_faults", "");
    line->separator = "; ";
    if (line->text.length)
        add_known(line, "", "gpu_hours.lost", " of work lost");
    add_nonzero(line, "", "gpu_hours.preemptions", " spent on preemptions");
    add_nonzero(line, "", "gpu_hours.moves", " spent on moves");
}

static void faults_line(struct finding *line)
{
    add_nonzero(line, "", "faults.count", "");
    line->separator = ": ";
    add_nonzero(line, "", "faults.node_days_down", " node-days down");
    add_nonzero(line, "", "gpu_hours.offline", " offline");
    add_nonzero(line, "", "faults.abandoned_jobs", " jobs abandoned");
}

static void cost_line(struct finding *line)
{
    add_known(line, "", "cost.per_hour", " an hour");
    add_known(line, "", "cost.per_requested_gpu_hour", " a requested GPU-hour");
    line->separator = "; ";
    add_nonzero(line, "owned ", "cost.owned", "");
    add_nonzero(line, "rent ", "cost.rented", "");
    add_nonzero(line, "electricity ", "cost.electricity", "");
    line->separator = "; ";
    if (line->text.length && !isfinite(run_value(line->result, "cost.per_hour")))
        add(line, "the rest is not known", "", "");
}

static void renting_line(struct finding *line)
{
    add_known(line, "at most ", "renting.peak_nodes", " at once");
    add_nonzero(line, "", "renting.node_hours", " node-hours");
    line->separator = " ";
    add_nonzero(line, "(", "renting.startup_node_hours", " starting)");
    line->separator = ", ";
    add_nonzero(line, "rentals ", "renting.rentals", "");
    add_nonzero(line, "interruptions ", "renting.interruptions", "");
}

static void footprint_line(struct finding *line)
{
    add_nonzero(line, "", "cluster.kw", " kW");
    add_nonzero(line, "", "cluster.rack_units", " rack units");
}

static void models_line(struct finding *line)
{
    const struct settings *settings = &line->result->settings;
    if (line->result->inputs.speeds)
        add(line, "speeds from ", base_name(line->result->inputs.speeds->source.path), "");
    if (settings->slowdown) {
        add(line, "slowdown on", "", "");
        line->separator = " ";
        add_known(line, "(run times x", "slowdown.mean", ")");
        line->separator = ", ";
    } else {
        add(line, "slowdown off", "", "");
    }
    add(line, "MIG set-up ",
        settings->mig_setup_ms ? human_duration((double)settings->mig_setup_ms / 1000).text : "off",
        "");
    if (settings->mean_up_ms)
        add(line,
            settings->fault_domain
                ? human_format("a fault per %.20s every ", settings->fault_domain).text
                : "a fault per node every ",
            human_duration((double)settings->mean_up_ms / 1000).text, "");
    else
        add(line, "seeded faults off", "", "");
    if (run_is_fill(line->result)) /* none of them applies where time stands still */
        buffer_clear(&line->text);
}

void run_findings(const struct result *result, struct grid *grid)
{
    static const struct {
        const char *topic;
        void (*write)(struct finding *line);
    } topics[] = {
        {"Jobs", jobs_line},
        {"Allocated", booked_line},
        {"By class", class_line},
        {"On the way", fill_line},
        {"Waits", waits_line},
        {"Recorded", recorded_line},
        {"Held", holds_line},
        {"For hardware", hardware_waits_line},
        {"Turnaround", turnaround_line},
        {"No fit", reasons_line},
        {"Causes", causes_line},
        {"Refusals", refusals_line},
        {"Fragmented", fragmentation_line},
        {"GPU-hours", ledger_line},
        {"Topology", topology_line},
        {"Sharing", sharing_line},
        {"Overcommit", overcommit_line},
        {"Evictions", evictions_line},
        {"Faults", faults_line},
        {"Cost", cost_line},
        {"Rented", renting_line},
        {"Owned", footprint_line},
        {"Models", models_line},
    };
    GRID_COLUMNS(grid, LEFT(""), LEFT(""));
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        struct finding line = {.result = result};
        topics[i].write(&line);
        if (line.text.length) {
            grid_text(grid, topics[i].topic);
            grid_tone(grid, TONE_FAINT);
            grid_text(grid, line.text.text);
        }
        buffer_release(&line.text);
    }
}
