#include "study/plan/bound/window.h"

/* Taken off each job's part of a window: far more than the rounding of its two ends. */
#define SAFETY 1e-11
#define CLOSE_ENOUGH 0.995
#define BOLDNESS 6.0
#define MIN_PART 1e-9 /* of a step, so that it can gain weight again */

enum {
    STEPS_PER_WAIT = 4,
    STEPS_PER_JOB = 8,
    JOB_ROUNDS = 1200000, /* counted, not timed, so that the bound is the same on every machine */
    MIN_ROUNDS = 12,
    MAX_ROUNDS = 300
};

/* Where a job would run to be in the window least, in steps from its start. */
struct stay {
    double from, to;
    double members; /* times its part of the window */
    bool excused;
};

static bool counts(const struct demand_job *job)
{
    return job->shape != SHAPE_NONE && job->stays_put;
}

/* By FAR_MS every job that ever starts counts as started. Only endless jobs last that long. */
static int64_t latest_start_ms(const struct demand_job *job, const struct deadline *deadline)
{
    return deadline->wait_ms > MAX_TIME_MS ? FAR_MS : job->arrival_ms + deadline->wait_ms;
}

static double within(const struct window *window, double at)
{
    return at < 0 ? 0 : at > (double)window->steps ? (double)window->steps : at;
}

static double part_before(const struct window *window, double at)
{
    if (at <= 0 || at >= (double)window->steps)
        return at > 0;
    int step = (int)at;
    return window->before[step] + (at - step) * (window->before[step + 1] - window->before[step]);
}

static void try_stay(const struct window *window, double from, double to, struct stay *least)
{
    double part = part_before(window, to) - part_before(window, from);
    if (part < least->members)
        *least = (struct stay){.from = from, .to = to, .members = part};
}

/* A job's part is linear in its start except where one of its ends crosses into another step, so
 * it is least at such a start, or at the earliest or the latest. */
static struct stay least_stay(const struct demand_job *job, const struct window *window)
{
    if (!counts(job))
        return (struct stay){0};
    int64_t early_ms = job->arrival_ms - window->from_ms;
    int64_t late_ms = latest_start_ms(job, &window->deadline) - window->from_ms;
    double early = (double)early_ms / window->step_ms, late = (double)late_ms / window->step_ms;
    double early_end = (double)(early_ms + job->duration_ms) / window->step_ms;
    double late_end = (double)(late_ms + job->duration_ms) / window->step_ms;
    double length = (double)job->duration_ms / window->step_ms;

    struct stay least = {.members = HUGE_VAL};
    try_stay(window, early, early_end, &least);
    try_stay(window, late, late_end, &least);
    for (int edge = (int)within(window, early) + 1; edge < within(window, late); edge++)
        try_stay(window, edge, edge + length, &least);
    for (int edge = (int)within(window, early_end) + 1; edge < within(window, late_end); edge++)
        try_stay(window, edge - length, edge, &least);
    least.members = least.members > SAFETY ? job->members * (least.members - SAFETY) : 0;
    return least;
}

static void swap(double *a, double *b)
{
    double first = *a;
    *a = *b;
    *b = first;
}

/* The value that would stand at `rank` if the largest came first. Reorders the values. */
static double select_largest(double *values, size_t count, size_t rank)
{
    size_t low = 0, high = count;
    for (;;) {
        double pivot = values[low + (high - low) / 2];
        size_t above = low, at = low, below = high;
        while (at < below) {
            if (values[at] > pivot)
                swap(&values[at++], &values[above++]);
            else if (values[at] < pivot)
                swap(&values[at], &values[--below]);
            else
                at++;
        }
        if (rank >= above && rank < below)
            return pivot;
        if (rank < above)
            high = above;
        else
            low = below;
    }
}

struct schedule {
    const struct plan_demand *demand;
    const double *weights;
    struct stay *stays; /* of each job */
    double *scratch;
};

static struct schedule schedule_new(const struct plan_demand *demand, const double *weights)
{
    return (struct schedule){demand, weights, allocate(demand->job_count, sizeof(struct stay)),
                             allocate(demand->job_count, sizeof(double))};
}

static void schedule_free(struct schedule *schedule)
{
    FREE_ALL(schedule->stays, schedule->scratch);
}

static double weight_of(const struct schedule *schedule, size_t job)
{
    double members = schedule->stays[job].members;
    return members > 0 ? members * schedule->weights[schedule->demand->jobs[job].shape] : 0;
}

static void excuse_heaviest(struct schedule *schedule, size_t excused)
{
    size_t count = schedule->demand->job_count;
    for (size_t j = 0; j < count; j++)
        schedule->scratch[j] = weight_of(schedule, j);
    double threshold = excused < count ? select_largest(schedule->scratch, count, excused) : -1;
    size_t ties = excused;
    for (size_t j = 0; j < count; j++)
        ties -= schedule->scratch[j] > threshold;
    for (size_t j = 0; j < count; j++) {
        double weight = weight_of(schedule, j);
        bool tie = weight == threshold && ties > 0;
        schedule->stays[j].excused = tie || weight > threshold;
        ties -= tie;
    }
}

/* Makes the schedule the lightest that keeps the deadline, and returns its weight. */
static double lighten(struct schedule *schedule, const struct window *window)
{
    const struct plan_demand *demand = schedule->demand;
    for (size_t j = 0; j < demand->job_count; j++)
        schedule->stays[j] = least_stay(&demand->jobs[j], window);
    if (window->deadline.excused > 0)
        excuse_heaviest(schedule, window->deadline.excused);
    double total = 0;
    for (size_t j = 0; j < demand->job_count; j++)
        if (!schedule->stays[j].excused)
            total += weight_of(schedule, j);
    return total;
}

double window_weight(const struct plan_demand *demand, const struct window *window,
                     const double *weights, double *mean)
{
    struct schedule schedule = schedule_new(demand, weights);
    double total = lighten(&schedule, window);
    if (mean)
        memset(mean, 0, demand->shape_count * sizeof *mean);
    for (size_t j = 0; mean && j < demand->job_count; j++)
        if (schedule.stays[j].members > 0 && !schedule.stays[j].excused)
            mean[demand->jobs[j].shape] += schedule.stays[j].members;
    schedule_free(&schedule);
    return total;
}

struct load_change {
    int64_t time_ms;
    double weight;
};

static int earlier_first(const void *left, const void *right)
{
    const struct load_change *a = left, *b = right;
    return THEN(ORDER(a->time_ms, b->time_ms), ORDER(a->weight, b->weight));
}

/* Wherever it starts, a job runs from its latest start to its earliest end. */
static int64_t heaviest_instant(const struct plan_demand *demand, const struct deadline *deadline,
                                const double *weights)
{
    FREED struct load_change *changes = allocate(2 * demand->job_count, sizeof *changes);
    size_t count = 0;
    for (size_t j = 0; j < demand->job_count; j++) {
        const struct demand_job *job = &demand->jobs[j];
        int64_t from_ms = latest_start_ms(job, deadline),
                to_ms = job->arrival_ms + job->duration_ms;
        if (counts(job) && from_ms < to_ms) {
            changes[count++] = (struct load_change){from_ms, job->members * weights[job->shape]};
            changes[count++] = (struct load_change){to_ms, -job->members * weights[job->shape]};
        }
    }
    qsort(changes, count, sizeof *changes, earlier_first);
    double weight = 0, most = 0;
    int64_t instant_ms = 0;
    for (size_t i = 0; i < count; i++) {
        weight += changes[i].weight;
        if (changes[i].weight > 0 && weight >= most) {
            most = weight;
            instant_ms = changes[i].time_ms;
        }
    }
    return instant_ms;
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* From the first arrival to a little past the latest start, after which the load can only fall. */
static void cover_run(struct window *window, const struct plan_demand *demand)
{
    int64_t wait_ms = window->deadline.wait_ms, last_arrival_ms = -FAR_MS, last_end_ms = -FAR_MS;
    window->from_ms = FAR_MS;
    for (size_t j = 0; j < demand->job_count; j++) {
        const struct demand_job *job = &demand->jobs[j];
        window->from_ms = earlier(window->from_ms, job->arrival_ms);
        last_arrival_ms = later(last_arrival_ms, job->arrival_ms);
        last_end_ms = later(last_end_ms, job->arrival_ms + job->duration_ms);
    }
    int64_t margin_ms = wait_ms + (last_arrival_ms - window->from_ms) / 16;
    int64_t end_ms = wait_ms + earlier(last_end_ms, last_arrival_ms + margin_ms);
    double span_ms = fmax((double)(end_ms - window->from_ms), 1);
    double steps = fmin(MAX_WINDOW_STEPS, STEPS_PER_JOB * (double)demand->job_count);
    window->steps = (size_t)fmin(steps, ceil(STEPS_PER_WAIT * span_ms / fmax((double)wait_ms, 1)));
    window->step_ms = span_ms / (double)window->steps;
}

/* `parts` need not add up to 1. */
static void set_parts(struct window *window, const double *parts)
{
    for (size_t i = 0; i < window->steps; i++)
        window->before[i + 1] = window->before[i] + parts[i];
    for (size_t i = 1; i <= window->steps; i++)
        window->before[i] /= window->before[window->steps];
}

static void change_load(double *changes, double at, double weight)
{
    int step = (int)at;
    changes[step] += weight * (step + 1 - at);
    changes[step + 1] += weight * (at - step);
}

/* The mean weight of the schedule's running jobs in each step. Returns the greatest. */
static double find_loads(const struct schedule *schedule, const struct window *window,
                         double loads[MAX_WINDOW_STEPS + 2])
{
    memset(loads, 0, (window->steps + 2) * sizeof *loads);
    for (size_t j = 0; j < schedule->demand->job_count; j++) {
        const struct demand_job *job = &schedule->demand->jobs[j];
        const struct stay *stay = &schedule->stays[j];
        if (counts(job) && !stay->excused) {
            double weight = job->members * schedule->weights[job->shape];
            change_load(loads, within(window, stay->from), weight);
            change_load(loads, within(window, stay->to), -weight);
        }
    }
    double most = loads[0];
    for (size_t i = 1; i < window->steps; i++) {
        loads[i] += loads[i - 1];
        most = fmax(most, loads[i]);
    }
    return most;
}

/* Multiplicative weights: the schedule avoids the window, and the window moves towards the steps
 * that the schedule then loads. The mean of the later windows tends to the best one. */
struct game {
    struct window window;
    double parts[MAX_WINDOW_STEPS], summed_parts[MAX_WINDOW_STEPS];
    double loads[MAX_WINDOW_STEPS + 2];
};

static void move_window(struct game *game, double most_load, double round)
{
    const struct window *window = &game->window;
    double rate = BOLDNESS / sqrt(round) / most_load;
    for (size_t i = 0; i < window->steps; i++) {
        double part = window->before[i + 1] - window->before[i];
        double gain = 1 + rate * game->loads[i] / 4; /* exp() may differ between machines */
        game->summed_parts[i] += round * part;
        game->parts[i] = fmax(part, MIN_PART) * gain * gain * gain * gain;
    }
    set_parts(&game->window, game->parts);
}

/* Replaces `best` by any heavier window that the game finds. */
static void play(struct window *best, struct schedule *schedule)
{
    FREED struct game *game = allocate(1, sizeof *game);
    struct window *window = &game->window;
    window->deadline = best->deadline;
    cover_run(window, schedule->demand);
    for (size_t i = 0; i < window->steps; i++)
        game->parts[i] = 1;
    set_parts(window, game->parts);

    double most = lighten(schedule, best);
    size_t rounds = JOB_ROUNDS / schedule->demand->job_count;
    rounds = rounds < MIN_ROUNDS ? MIN_ROUNDS : MIN(rounds, MAX_ROUNDS);
    for (size_t round = 1; round <= rounds; round++) {
        if (round == rounds)
            set_parts(window, game->summed_parts);
        double weight = lighten(schedule, window);
        if (weight > most) {
            most = weight;
            *best = *window;
        }
        double most_load = find_loads(schedule, window, game->loads);
        if (most >= CLOSE_ENOUGH * most_load)
            break;
        move_window(game, most_load, (double)round);
    }
}

void window_find(struct window *window, const struct plan_demand *demand, struct deadline deadline,
                 const double *weights)
{
    *window = (struct window){.deadline = deadline,
                              .from_ms = heaviest_instant(demand, &deadline, weights),
                              .step_ms = 1,
                              .steps = 1,
                              .before = {0, 1}};
    if (deadline.wait_ms > MAX_TIME_MS || (deadline.wait_ms == 0 && deadline.excused == 0) ||
        demand->job_count == 0)
        return;
    struct schedule schedule = schedule_new(demand, weights);
    play(window, &schedule);
    schedule_free(&schedule);
}
