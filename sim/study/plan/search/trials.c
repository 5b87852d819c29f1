#include "study/plan/search/trials.h"

#include "base/parallel.h"

#include <stdlib.h>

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

int basket_compare(const struct offers *offers, const struct basket *a, const struct basket *b)
{
    double a_cost = basket_cost(offers, a), b_cost = basket_cost(offers, b);
    size_t a_nodes = basket_nodes(offers, a), b_nodes = basket_nodes(offers, b);
    if (a_cost != b_cost)
        return a_cost < b_cost ? -1 : 1;
    if (a_nodes != b_nodes)
        return a_nodes < b_nodes ? -1 : 1;
    for (size_t i = 0; i < offers->count; i++)
        if (a->counts[i] != b->counts[i])
            return a->counts[i] > b->counts[i] ? -1 : 1;
    return 0;
}

static struct trial *find(const struct trials *trials, const struct basket *basket)
{
    uint32_t index = keys_find(&trials->keys, basket, trials->offers->count * sizeof(uint32_t));
    return index == KEY_NONE ? NULL : trials->items[index];
}

const struct trial *trials_find(const struct trials *trials, const struct basket *basket)
{
    return find(trials, basket);
}

static struct trial *enter(struct trials *trials, const struct basket *basket)
{
    struct trial *trial = arena_allocate(&trials->arena, 1, sizeof *trial);
    trial->basket = *basket;
    trial->cost = basket_cost(trials->offers, basket);
    keys_add(&trials->keys, basket, trials->offers->count * sizeof(uint32_t));
    APPEND(trials->items, trials->count, trials->capacity, trial);
    return trial;
}

static bool precedes(const struct trials *trials, const struct trial *a, const struct trial *b)
{
    return !b || basket_compare(trials->offers, &a->basket, &b->basket) < 0;
}

static void rank(struct trials *trials, const struct trial *trial)
{
    if (trial->verdict.met && precedes(trials, trial, trials->best))
        trials->best = trial;
    if (trial->verdict.enough && precedes(trials, trial, trials->leanest))
        trials->leanest = trial;
    if (trials->problem->on_trial)
        trials->problem->on_trial(trials->problem->context, trials->count, trials->budget);
}

static bool judge(const struct trials *trials, struct trial *trial, struct judging judging,
                  struct error *err)
{
    struct cluster cluster;
    basket_cluster(trials->offers, &trial->basket, &cluster);
    bool ok = plan_judge(trials->problem, &cluster, judging, &trial->verdict, err);
    cluster_release(&cluster);
    return ok;
}

struct task {
    struct trial *trial;
    struct error err;
};

struct batch {
    const struct trials *trials;
    struct judging judging;
    struct task *tasks;
};

static bool judge_one(void *context, size_t index)
{
    const struct batch *batch = context;
    struct task *task = &batch->tasks[index];
    return judge(batch->trials, task->trial, batch->judging, &task->err);
}

/* The baskets differ from each other. */
static void run_batch(struct trials *trials, const struct basket *baskets, size_t count, bool hasty)
{
    struct batch batch = {.trials = trials, .tasks = allocate(count, sizeof *batch.tasks)};
    size_t tasks = 0;
    for (size_t i = 0; i < count; i++) {
        struct trial *known = find(trials, &baskets[i]);
        if (!known || (known->verdict.cut_short && !hasty))
            batch.tasks[tasks++].trial = known ? known : enter(trials, &baskets[i]);
    }
    unsigned threads = trials->problem->threads;
    batch.judging = (struct judging){.threads = tasks == 1 ? threads : 1, .hasty = hasty};
    trials->failed = trials->failed || !parallel_for(tasks, threads, judge_one, &batch);
    for (size_t i = tasks; i-- > 0;) {
        if (batch.tasks[i].err.kind != ERROR_NONE)
            *trials->err = batch.tasks[i].err;
        rank(trials, batch.tasks[i].trial);
    }
    free(batch.tasks);
}

void trials_run_all(struct trials *trials, const struct basket *baskets, size_t count)
{
    run_batch(trials, baskets, count, false);
}

void trials_screen(struct trials *trials, const struct basket *baskets, size_t count)
{
    run_batch(trials, baskets, count, true);
}

const struct trial *trials_run(struct trials *trials, const struct basket *basket)
{
    trials_run_all(trials, basket, 1);
    return find(trials, basket);
}

const struct trial *trials_probe(struct trials *trials, const struct basket *basket)
{
    const struct offers *offers = trials->offers;
    struct trial *trial = find(trials, basket);
    if (!trial)
        trial = enter(trials, basket);
    if (trial->used)
        return trial;

    size_t node = offers->today->count;
    struct judging judging = {.threads = trials->problem->threads,
                              .used = allocate(node + basket_nodes(offers, basket), sizeof(bool))};
    trials->failed = trials->failed || !judge(trials, trial, judging, trials->err);
    struct basket *used = arena_allocate(&trials->arena, 1, sizeof *used);
    for (size_t i = 0; i < offers->count; i++)
        for (uint32_t n = 0; n < basket->counts[i]; n++)
            used->counts[i] += judging.used[node++];
    free(judging.used);
    trial->used = used;
    rank(trials, trial);
    return trial;
}

bool trials_enough(struct trials *trials, const struct basket *basket)
{
    if (trials_left(trials) > 0 && basket_in_supply(trials->offers, basket) &&
        bound_allows(trials->bound, trials->offers, basket))
        trials_screen(trials, basket, 1);
    const struct trial *trial = find(trials, basket);
    return trial && trial->verdict.enough;
}
