#include "study/explain/parts.h"
#include "study/plan/report/finance.h"
#include "study/plan/report/words.h"

enum { MAX_FIGURE_COLUMNS = 3, MAX_MOVE_ROWS = 200 };

static bool has_column(const struct plan *plan, size_t figure)
{
    return figure < MAX_FIGURE_COLUMNS - 1 || figure + 1 == figure_count(plan);
}

static void figure_columns(const struct plan *plan, struct grid *grid)
{
    for (size_t i = 0; i < figure_count(plan); i++)
        if (has_column(plan, i))
            grid_column(grid, figure_at(plan, i).name, ALIGN_RIGHT);
}

static void figure_cells(const struct plan *plan, const struct verdict *verdict, struct grid *grid)
{
    for (size_t i = 0; i < figure_count(plan); i++)
        if (has_column(plan, i))
            grid_text(grid,
                      human_metric(figure_value(plan, i, verdict), figure_at(plan, i).unit).text);
}

static void verdict_cell(bool met, struct grid *grid)
{
    grid_text(grid, met ? "meets" : "misses");
    grid_tone(grid, met ? TONE_GOOD : TONE_BAD);
}

void targets_table(const struct plan *plan, struct grid *grid)
{
    bool has_today = plan->problem.inputs.cluster->count > 0;
    GRID_COLUMNS(grid, LEFT("Metric"), RIGHT("Target"));
    if (has_today)
        grid_column(grid, "Unchanged", ALIGN_RIGHT);
    grid_column(grid, plan->feasible || plan->purchase.plan ? "With the plan" : best_heading(plan),
                ALIGN_RIGHT);
    grid_column(grid, "Verdict", ALIGN_LEFT);
    for (size_t i = 0; i < figure_count(plan); i++) {
        struct plan_figure figure = figure_at(plan, i);
        struct target goal = figure_target(plan, i);
        const struct target *target = goal.text ? &goal : NULL;
        double planned = figure_value(plan, i, &plan->planned);
        if (figure.target && figure.name != figure.target->metric)
            grid_format(grid, "%s (%s)", figure.name, figure.target->metric);
        else
            grid_text(grid, i + 1 == figure_count(plan) ? "Jobs that never start" : figure.name);
        if (target)
            grid_format(grid, "%s %s", target_test_symbol(target->test),
                        limit_words(target->amount, figure.unit).text);
        else
            grid_text(grid, "none");
        if (has_today)
            grid_text(grid, human_metric(figure_value(plan, i, &plan->today), figure.unit).text);
        grid_text(grid, human_metric(planned, figure.unit).text);
        if (target)
            verdict_cell(target_judge(target, planned, NAN) == TARGET_MET, grid);
        else
            grid_text(grid, "");
    }
}

static void hardware_cell(const struct ps_node_spec *node, struct grid *grid)
{
    SCOPED(buffer) text = {0};
    for (size_t d = 0; d < node->device_spec_count; d++) {
        const struct ps_device_spec *device = &node->devices[d];
        buffer_format(&text, "%s%d \u00d7 %s, %s", d ? "; " : "", device->count,
                      device->model ? device->model->name : "GPU", ps_device_sharing(device).text);
    }
    grid_text(grid, text.length ? text.text : "no GPU");
}

static const char *terms_of(const struct offer *offer)
{
    return !offer->facts.per_use             ? (offer->facts.has_price ? "bought" : "always billed")
           : offer->facts.interrupt_every_ms ? "rented, interruptible"
                                             : "rented";
}

/* To follow a number of nodes. */
static struct human in_racks(const struct offer *offer, uint32_t units)
{
    return offer->facts.per_rack
               ? human_format(", in %s rack%s", human_count(units).text, plural(units))
               : human_format("%s", "");
}

void order_table(const struct plan *plan, struct grid *grid)
{
    const struct offers *offers = plan->request.offers;
    const struct trial *bought = plan->purchase.plan;
    double listed = 0;
    GRID_COLUMNS(grid, LEFT("Node type"), LEFT("Each has"), LEFT("Terms"), RIGHT("Nodes"),
                 RIGHT("Price"), RIGHT("An hour"));
    for (size_t i = 0; bought && i < offers->count; i++) {
        const struct offer *offer = &offers->items[i];
        uint32_t count = nodes_bought(offers, &bought->counts, i);
        if (count == 0)
            continue;
        grid_text(grid, offer->name);
        hardware_cell(&offer->spec, grid);
        grid_text(grid, terms_of(offer));
        grid_format(grid, "%s%s%s", offer->facts.per_use ? "up to " : "", human_count(count).text,
                    in_racks(offer, bought->counts.counts[i]).text);
        GRID_TEXTS(grid,
                   offer->facts.has_price ? plan_money(plan, count * offer->facts.price).text : "",
                   plan_money(plan, bought->spend[i] / PRICE_UNIT).text);
        listed += bought->spend[i];
    }
    /* So that the column adds up to the plan's cost. */
    double old_rent = bought ? round(bought->fixed + bought->rent - listed) : 0;
    if (old_rent > 1)
        GRID_TEXTS(grid, "Today's rented nodes", "", "", "", "",
                   plan_money(plan, old_rent / PRICE_UNIT).text);
    if (bought && bought->electricity > 0)
        GRID_TEXTS(grid, "Electricity", "", "", "", "",
                   plan_money(plan, bought->electricity / PRICE_UNIT).text);
}

void offers_table(const struct plan *plan, struct grid *grid)
{
    const struct offers *offers = plan->offered;
    GRID_COLUMNS(grid, LEFT("Node type"), LEFT("Each has"), LEFT("Terms"), RIGHT("Price"),
                 RIGHT("An hour"), RIGHT("Supply"));
    for (size_t i = 0; i < offers->count; i++) {
        const struct offer *offer = &offers->items[i];
        grid_text(grid, offer->name);
        hardware_cell(&offer->spec, grid);
        GRID_TEXTS(grid, terms_of(offer),
                   offer->facts.has_price ? plan_money(plan, offer->facts.price).text : "",
                   plan_money(plan, node_hourly_cost(&offer->facts)).text);
        if (offer_is_limited(offer))
            grid_format(grid, "%s%s", human_count(offer->supply * offer->nodes).text,
                        in_racks(offer, offer->supply).text);
        else if (offer->facts.per_rack)
            grid_format(grid, "no limit, in racks of %u", offer->nodes);
        else
            grid_text(grid, "no limit");
    }
}

static void trials_table(const struct plan *plan, const struct trial *const *trials, size_t count,
                         bool with_verdict, struct grid *grid)
{
    GRID_COLUMNS(grid, LEFT("Add"), RIGHT("An hour"));
    figure_columns(plan, grid);
    grid_column(grid, with_verdict ? "Verdict" : "Allocated", ALIGN_RIGHT);
    for (size_t i = 0; i < count; i++) {
        if (!trials[i])
            continue;
        struct node_counts counts = counts_as_used(plan->request.offers, trials[i]);
        grid_text(grid, counts_words(plan->request.offers, &counts, &grid->arena));
        grid_tone(grid, trials[i] == plan->purchase.plan ? TONE_STRONG : TONE_PLAIN);
        grid_text(grid, plan_money(plan, trials[i]->cost / PRICE_UNIT).text);
        figure_cells(plan, &trials[i]->verdict, grid);
        if (with_verdict)
            verdict_cell(trials[i]->verdict.met, grid);
        else
            grid_text(grid, human_percent(trials[i]->verdict.allocated).text);
    }
}

void options_table(const struct plan *plan, struct grid *grid)
{
    const struct purchase *purchase = &plan->purchase;
    const struct trial *options[1 + MAX_ALTERNATIVES] = {purchase->plan};
    for (size_t i = 0; i < purchase->alternative_count; i++)
        options[1 + i] = purchase->alternatives[i];
    trials_table(plan, options, purchase->alternative_count > 0 ? COUNT_OF(options) : 0, false,
                 grid);
}

void one_fewer_table(const struct plan *plan, struct grid *grid)
{
    trials_table(plan, plan->purchase.one_fewer, MAX_OFFERS, true, grid);
}

void curve_table(const struct plan *plan, struct grid *grid)
{
    trials_table(plan, plan->purchase.curve, plan->purchase.curve_count, true, grid);
}

static const char *reason_for_fate(const struct result *result, const struct outcome *outcome)
{
    bool under_slurm = queue_traits_of(&result->settings).holds_jobs;
    const char *refusal = result_refusal(result, outcome->job);
    if (is_slurm_refusal(refusal))
        return refusal;
    if (under_slurm && outcome->reason == PS_QUOTA_EXCEEDED && !result->inputs.queues)
        return "after a hold by a limit";
    if (outcome->reason != PS_FITS)
        return ps_reason_name(outcome->reason);
    return outcome->status == STATUS_STARTED &&
                   outcome->start_ms - outcome->arrival_ms <= result->pass_delay_ms
               ? "for the next pass"
               : "behind other jobs";
}

void blame_table(const struct plan *plan, struct grid *grid)
{
    const struct blame *blame = &plan->blame;
    GRID_COLUMNS(grid, LEFT("Job"), LEFT("Needs"), LEFT("Fate"));
    for (size_t i = 0; i < blame->count && i < MAX_BLAMED; i++) {
        const struct outcome *outcome = &blame->jobs[i];
        const struct job *job = &blame->run.result.inputs.workload->jobs[outcome->job];
        grid_text(grid, job_name(blame->run.result.inputs.workload, job));
        grid_text(grid, describe_job(&grid->arena, blame->run.result.inputs.workload, job));
        const char *reason = reason_for_fate(&blame->run.result, outcome);
        if (job_result_of(outcome) == JOB_RESULT_WAITS)
            grid_format(
                grid, "waits %s: %s",
                human_duration((double)(outcome->start_ms - outcome->arrival_ms) / 1000).text,
                reason);
        else
            grid_format(grid, "%s: %s",
                        job_result_of(outcome) == JOB_RESULT_NEVER_FITS ? "can never fit"
                                                                        : "finds no room",
                        reason);
    }
}

void sharing_table(const struct plan *plan, struct grid *grid)
{
    const struct tuning *tuning = &plan->tuning;
    GRID_COLUMNS(grid, LEFT("Pool"), LEFT("Sharing"));
    figure_columns(plan, grid);
    grid_column(grid, "Allocated", ALIGN_RIGHT);
    for (size_t i = 0; i < tuning->option_count; i++) {
        const struct sharing_option *option = &tuning->options[i];
        grid_text(grid, option->is_today ? tuning->pools.items[option->pool].name : "");
        static const char *const marks[] = {"", " (today)", " (best)", " (today, best)"};
        grid_format(grid, "%s%s", option->sharing, marks[option->is_today + 2 * option->is_best]);
        grid_tone(grid, option->is_best ? TONE_STRONG : TONE_PLAIN);
        figure_cells(plan, &option->verdict, grid);
        grid_text(grid, human_percent(option->verdict.allocated).text);
    }
}

void layouts_table(const struct plan *plan, struct grid *grid)
{
    const struct tuning *tuning = &plan->tuning;
    GRID_COLUMNS(grid, LEFT("Pool"), RIGHT("GPUs"), LEFT("Best fixed MIG layout"));
    for (size_t p = 0; tuning->fixed.choices && p < tuning->pools.count; p++) {
        const struct device_pool *pool = &tuning->pools.items[p];
        for (size_t l = 0; l < pool->layout_count; l++) {
            if (tuning->fixed.choices[p].layout_devices[l] == 0)
                continue;
            GRID_TEXTS(grid, pool->name,
                       human_count(tuning->fixed.choices[p].layout_devices[l]).text,
                       pool->layouts[l]);
        }
    }
}

void moves_table(const struct plan *plan, struct grid *grid)
{
    const struct run_inputs *inputs = &plan->request.problem.inputs;
    GRID_COLUMNS(grid, LEFT("Move"), LEFT("From"), LEFT("To"));
    for (size_t i = 0; i < plan->repack.move_count && i < MAX_MOVE_ROWS; i++) {
        const struct move *move = &plan->repack.moves[i];
        GRID_TEXTS(grid, job_name(inputs->workload, &inputs->workload->jobs[move->job]),
                   inputs->cluster->nodes[move->from].name, inputs->cluster->nodes[move->to].name);
    }
}
