#include "study/plan/search/trials.h"

#include "base/number.h"
#include "base/parallel.h"
#include "base/progress/progress.h"

void trials_release(struct trials *trials)
{
    free((void *)trials->items);
    keys_release(&trials->keys);
    arena_release(&trials->arena);
}

size_t trials_left(const struct trials *trials)
{
    return trials->failed || trials->count > trials->budget ? 0 : trials->budget - trials->count;
}

int counts_compare(const struct offers *offers, const struct node_counts *a,
                   const struct node_counts *b)
{
    int order = THEN(ORDER(counts_cost(offers, a), counts_cost(offers, b)),
                     ORDER(counts_nodes(offers, a), counts_nodes(offers, b)));
    if (order != 0)
        return order;
    for (size_t i = 0; i < offers->count; i++)
        if (a->counts[i] != b->counts[i])
            return a->counts[i] > b->counts[i] ? -1 : 1;
    return 0;
}

static struct trial *find(const struct trials *trials, const struct node_counts *counts)
{
    uint32_t index = keys_find(&trials->keys, counts, trials->offers->count * sizeof(uint32_t));
    return index == KEY_NONE ? NULL : trials->items[index];
}

const struct trial *trials_find(const struct trials *trials, const struct node_counts *counts)
{
    return find(trials, counts);
}

static struct trial *enter(struct trials *trials, const struct node_counts *counts)
{
    struct trial *trial = arena_allocate(&trials->arena, 1, sizeof *trial);
    trial->counts = *counts;
    trial->cost = trial->fixed = counts_cost(trials->offers, counts);
    trial->spend = arena_allocate(&trials->arena, trials->offers->count, sizeof *trial->spend);
    trial->peak = arena_allocate(&trials->arena, trials->offers->count, sizeof *trial->peak);
    keys_add(&trials->keys, counts, trials->offers->count * sizeof(uint32_t));
    APPEND(trials->items, trials->count, trials->capacity, trial);
    return trial;
}

static bool precedes(const struct trials *trials, const struct trial *a, const struct trial *b)
{
    return !b || THEN(ORDER(a->cost, b->cost),
                      counts_compare(trials->offers, &a->counts, &b->counts)) < 0;
}

bool trials_prefer(const struct trials *trials, const struct trial *a, const struct trial *b)
{
    const struct plan_problem *problem = trials->problem;
    if (!problem->best_for_budget)
        return a->verdict.met && (!b || !b->verdict.met || precedes(trials, a, b));
    if (!b)
        return true;
    const struct verdict *x = &a->verdict, *y = &b->verdict;
    int order = THEN(ORDER(x->never_started, y->never_started), ORDER(x->misses, y->misses));
    for (size_t i = 0; order == 0 && i < problem->target_count; i++)
        order = ORDER(target_shortfall(&problem->targets[i], x->values[i]),
                      target_shortfall(&problem->targets[i], y->values[i]));
    order = THEN(order, THEN(ORDER(x->turnaround_s, y->turnaround_s),
                             ORDER(x->wait_mean_s, y->wait_mean_s)));
    return order ? order < 0 : precedes(trials, a, b);
}

bool trials_rent(const struct trials *trials)
{
    const struct offers *offers = trials->offers;
    for (size_t i = 0; i < offers->count; i++)
        if (offers->items[i].facts.per_use && offers->items[i].supply > 0)
            return true;
    for (size_t n = 0; n < offers->today->count; n++)
        if (offers->today->facts[n].per_use)
            return true;
    return false;
}

struct node_counts counts_as_used(const struct offers *offers, const struct trial *trial)
{
    struct node_counts counts = trial->counts;
    for (size_t i = 0; i < offers->count; i++)
        counts.counts[i] = offers->items[i].facts.per_use ? trial->peak[i] : counts.counts[i];
    return counts;
}

static void rank(struct trials *trials, const struct trial *trial)
{
    if (trials_prefer(trials, trial, trials->best))
        trials->best = trial;
    if (trial->verdict.enough && precedes(trials, trial, trials->cheapest_enough))
        trials->cheapest_enough = trial;
    if (trials->problem->stage)
        progress_update(-1, trials->problem->stage);
    else
        progress_update((double)trials->count / (double)MAX(trials->budget, 1),
                        human_format("%zu clusters simulated", trials->count).text);
}

static void add_up_costs(const struct offers *offers, const struct node_cost *costs,
                         struct trial *trial)
{
    size_t node = 0;
    double rent = 0, electricity = 0;
    for (; node < offers->today->count; node++)
        rent += costs[node].rented;
    for (size_t i = 0; i < offers->count; i++) {
        trial->peak[i] = 0;
        trial->spend[i] = trial->counts.counts[i] * offers->items[i].price;
        for (uint32_t n = 0; n < nodes_bought(offers, &trial->counts, i); n++, node++) {
            trial->peak[i] =
                costs[node].billed_hours > 0 ? n / offers->items[i].nodes + 1 : trial->peak[i];
            trial->spend[i] += costs[node].rented * PRICE_UNIT;
            rent += costs[node].rented;
            electricity += costs[node].electricity;
        }
    }
    trial->rent = round(rent * PRICE_UNIT);
    trial->electricity = round(electricity * PRICE_UNIT);
    trial->cost = trial->fixed + trial->rent + trial->electricity;
}

static bool judge(const struct trials *trials, struct trial *trial,
                  struct evaluation_options options, struct error *err)
{
    SCOPED(cluster) cluster = {0};
    counts_cluster(trials->offers, &trial->counts, &cluster);
    FREED struct node_cost *costs = allocate(cluster.count, sizeof *costs);
    options.costs = trials_rent(trials) || trials->problem->settings.electricity > 0 ? costs : NULL;
    options.stop_early &= !trials->problem->best_for_budget;
    bool ok = plan_evaluate(trials->problem, &cluster, options, &trial->verdict, err);
    add_up_costs(trials->offers, costs, trial);
    return ok;
}

struct task {
    struct trial *trial;
    struct error err;
};

struct trial_batch {
    const struct trials *trials;
    struct evaluation_options options;
    struct task *tasks;
};

static bool judge_one(void *context, size_t index)
{
    const struct trial_batch *batch = context;
    struct task *task = &batch->tasks[index];
    return judge(batch->trials, task->trial, batch->options, &task->err);
}

/* The purchases differ from each other. */
static void run_batch(struct trials *trials, const struct node_counts *all_counts, size_t count,
                      bool stop_early)
{
    struct trial_batch batch = {.trials = trials, .tasks = allocate(count, sizeof *batch.tasks)};
    size_t tasks = 0;
    for (size_t i = 0; i < count; i++) {
        struct trial *known = find(trials, &all_counts[i]);
        if (!known || (known->verdict.cut_short && !stop_early))
            batch.tasks[tasks++].trial = known ? known : enter(trials, &all_counts[i]);
    }
    unsigned threads = trials->problem->threads;
    batch.options = (struct evaluation_options){
        .threads = tasks == 1 ? threads : 1, .effort = OUTAGES_LIKELY, .stop_early = stop_early};
    trials->failed = trials->failed || !parallel_for(tasks, threads, judge_one, &batch);
    for (size_t i = tasks; i-- > 0;) {
        if (batch.tasks[i].err.kind != ERROR_NONE)
            *trials->err = batch.tasks[i].err;
        rank(trials, batch.tasks[i].trial);
    }
    free(batch.tasks);
}

void trials_run_all(struct trials *trials, const struct node_counts *all_counts, size_t count)
{
    run_batch(trials, all_counts, count, false);
}

void trials_screen(struct trials *trials, const struct node_counts *all_counts, size_t count)
{
    run_batch(trials, all_counts, count, true);
}

const struct trial *trials_run(struct trials *trials, const struct node_counts *counts)
{
    trials_run_all(trials, counts, 1);
    return find(trials, counts);
}

const struct trial *trials_probe(struct trials *trials, const struct node_counts *counts)
{
    const struct offers *offers = trials->offers;
    struct trial *trial = find(trials, counts);
    if (!trial)
        trial = enter(trials, counts);
    if (trial->used)
        return trial;

    size_t node = offers->today->count;
    struct evaluation_options options = {
        .threads = trials->problem->threads,
        .effort = OUTAGES_LIKELY,
        .used = allocate(node + counts_nodes(offers, counts), sizeof(bool))};
    trials->failed = trials->failed || !judge(trials, trial, options, trials->err);
    struct node_counts *used = arena_allocate(&trials->arena, 1, sizeof *used);
    for (size_t i = 0; i < offers->count; i++)
        for (uint32_t unit = 0; unit < counts->counts[i]; unit++, node += offers->items[i].nodes)
            used->counts[i] += memchr(&options.used[node], true, offers->items[i].nodes) != NULL;
    free(options.used);
    trial->used = used;
    rank(trials, trial);
    return trial;
}

void trials_judge_again(struct trials *trials, const struct trial *trial,
                        struct evaluation_options options)
{
    options.threads = trials->problem->threads;
    trials->failed =
        trials->failed || !judge(trials, find(trials, &trial->counts), options, trials->err);
}

void trials_keep_misses(struct trials *trials, size_t more)
{
    size_t kept = 0;
    keys_release(&trials->keys);
    trials->keys = (struct keys){0};
    for (size_t i = 0; i < trials->count; i++) {
        struct trial *trial = trials->items[i];
        if (trial->verdict.enough)
            continue;
        keys_add(&trials->keys, &trial->counts, trials->offers->count * sizeof(uint32_t));
        trials->items[kept++] = trial;
    }
    trials->count = kept;
    trials->budget = kept + more;
    trials->best = trials->cheapest_enough = NULL;
}

bool trials_enough(struct trials *trials, const struct node_counts *counts)
{
    if (trials_left(trials) > 0 && counts_in_supply(trials->offers, counts) &&
        bound_allows(trials->bound, trials->offers, counts))
        trials_screen(trials, counts, 1);
    const struct trial *trial = find(trials, counts);
    return trial && trial->verdict.enough;
}
