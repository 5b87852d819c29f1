#include "study/plan/demand.h"

#include "base/limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Later than any finite job can end, and safe to add to. */
#define FAR_MS (8 * MAX_TIME_MS)

enum { ALL_BITS = 31, WINDOW_LEVELS = 6 };

static int32_t leading_bits(int32_t value, int bits)
{
    int drop = 0;
    while ((int64_t)value >> (drop + bits) > 0)
        drop++;
    return value >> drop << drop;
}

/* A request that fits wherever the job's members do, and how many of it the job comes to. */
static struct ps_request relaxed(const struct job *job, const struct demand_rules *rules, int bits,
                                 double *members)
{
    struct ps_request request = job->request;
    *members = job->replicas;
    request.limit = 0;
    request.flags &= PS_SM_SHARING | PS_MODE_SHARED;
    if (job->flags & JOB_MULTI_NODE && request.gpus > rules->smallest_node_gpus) {
        *members *= request.gpus;
        request.cpu_milli /= request.gpus;
        request.memory_mib /= request.gpus;
        request.gpus = 1;
        request.extra = 0;
    }
    if (bits < ALL_BITS) {
        request.extra = 0;
        request.cpu_milli = bits > 0 ? leading_bits(request.cpu_milli, bits) : 0;
        request.memory_mib = bits > 0 ? leading_bits(request.memory_mib, bits) : 0;
        request.compute_ppm = bits > 0 ? leading_bits(request.compute_ppm, bits) : 0;
        if (request.ask != PS_ASK_PROFILE)
            request.amount = leading_bits(request.amount, bits + 3);
    }
    return request;
}

/* False if there are too many shapes; at 0 bits the later ones are left out instead. */
static bool find_shapes(struct demand *demand, const struct workload *workload,
                        const struct demand_rules *rules, int bits)
{
    struct keys seen = {0};
    bool fits = true;
    for (size_t j = 0; j < workload->count && (fits || bits == 0); j++) {
        struct demand_job *job = &demand->jobs[j];
        struct ps_request request = relaxed(&workload->jobs[j], rules, bits, &job->members);
        job->shape = keys_find(&seen, &request, sizeof request);
        if (job->shape == KEY_NONE && seen.count < rules->most_shapes) {
            job->shape = keys_add(&seen, &request, sizeof request);
            demand->shapes[job->shape] = request;
        }
        fits &= job->shape != SHAPE_NONE;
    }
    demand->shape_count = seen.count;
    keys_release(&seen);
    return fits;
}

static void time_jobs(struct demand *demand, const struct workload *workload,
                      const struct demand_rules *rules)
{
    int64_t first_ms = MAX_TIME_MS;
    for (size_t j = 0; j < workload->count; j++)
        if (!(workload->jobs[j].flags & JOB_IN_PLACE) && workload->jobs[j].arrival_ms < first_ms)
            first_ms = workload->jobs[j].arrival_ms;

    for (size_t j = 0; j < workload->count; j++) {
        const struct job *from = &workload->jobs[j];
        struct demand_job *job = &demand->jobs[j];
        bool endless = rules->fill || from->duration_ms == TIME_ENDLESS;
        bool in_place = from->flags & JOB_IN_PLACE;
        bool yields = rules->evicts || (rules->preempts && from->flags & JOB_PREEMPTIBLE);
        job->arrival_ms = rules->fill ? 0 : in_place ? first_ms : from->arrival_ms;
        job->duration_ms = endless ? 2 * FAR_MS : from->duration_ms;
        job->stays_put = !yields;
        if (job->shape != SHAPE_NONE)
            demand->members[job->shape] += job->members;
    }
}

void demand_init(struct demand *demand, const struct workload *workload,
                 const struct demand_rules *rules)
{
    static const int precisions[] = {ALL_BITS, ALL_BITS - 1, 6, 4, 3, 2, 1, 0};
    *demand = (struct demand){.shapes = allocate(rules->most_shapes, sizeof *demand->shapes),
                              .members = allocate(rules->most_shapes, sizeof *demand->members),
                              .jobs = allocate(workload->count, sizeof *demand->jobs),
                              .job_count = workload->count,
                              .scratch = allocate(workload->count, sizeof *demand->scratch)};
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        if (find_shapes(demand, workload, rules, precisions[i]))
            break;
    time_jobs(demand, workload, rules);
}

void demand_release(struct demand *demand)
{
    free(demand->shapes);
    free(demand->members);
    free(demand->jobs);
    free(demand->scratch);
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static bool counts(const struct demand_job *job)
{
    return job->shape != SHAPE_NONE && job->stays_put;
}

/* By FAR_MS every job that ever starts counts as started. Only endless jobs last that long. */
static int64_t latest_start_ms(const struct demand_job *job, const struct promise *promise)
{
    return promise->wait_ms > MAX_TIME_MS ? FAR_MS : job->arrival_ms + promise->wait_ms;
}

/* The overlap with the window is least when the job starts at one end of the time allowed. */
static double members_within(const struct demand_job *job, const struct window *window)
{
    if (!counts(job))
        return 0;
    int64_t length = window->to_ms - window->from_ms;
    int64_t if_early = job->arrival_ms + job->duration_ms - window->from_ms;
    int64_t if_late = window->to_ms - latest_start_ms(job, &window->promise);
    int64_t overlap = least(least(length, job->duration_ms), least(if_early, if_late));
    return overlap > 0 ? job->members * (double)overlap / (double)length : 0;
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

/* The excused jobs are those heavier than the result, and `*ties` more of exactly that weight. */
static double excusing_weight(const struct demand *demand, const struct window *window,
                              const double *weights, size_t *ties)
{
    size_t count = 0;
    *ties = window->promise.excused;
    if (*ties == 0)
        return HUGE_VAL;
    for (size_t j = 0; j < demand->job_count; j++) {
        double members = members_within(&demand->jobs[j], window);
        if (members > 0)
            demand->scratch[count++] = members * weights[demand->jobs[j].shape];
    }
    if (count <= *ties)
        return -1;
    double threshold = select_largest(demand->scratch, count, *ties);
    for (size_t i = 0; i < count; i++)
        *ties -= demand->scratch[i] > threshold;
    return threshold;
}

double window_weight(const struct demand *demand, const struct window *window,
                     const double *weights, double *mean)
{
    size_t ties;
    double threshold = excusing_weight(demand, window, weights, &ties);
    double total = 0;
    if (mean)
        memset(mean, 0, demand->shape_count * sizeof *mean);
    for (size_t j = 0; j < demand->job_count && threshold >= 0; j++) {
        double members = members_within(&demand->jobs[j], window);
        if (members == 0)
            continue;
        double weight = members * weights[demand->jobs[j].shape];
        if (weight == threshold && ties > 0) {
            ties--;
        } else if (weight <= threshold) {
            total += weight;
            if (mean)
                mean[demand->jobs[j].shape] += members;
        }
    }
    return total;
}

struct step {
    int64_t time_ms;
    double weight;
};

static int earlier_first(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    if (a->time_ms != b->time_ms)
        return a->time_ms < b->time_ms ? -1 : 1;
    return (a->weight > b->weight) - (a->weight < b->weight);
}

/* Wherever it starts, a job runs from its latest start to its earliest end. */
static int64_t heaviest_instant(const struct demand *demand, const struct promise *promise,
                                const double *weights)
{
    struct step *steps = allocate(2 * demand->job_count, sizeof *steps);
    size_t count = 0;
    for (size_t j = 0; j < demand->job_count; j++) {
        const struct demand_job *job = &demand->jobs[j];
        int64_t from_ms = latest_start_ms(job, promise), to_ms = job->arrival_ms + job->duration_ms;
        if (counts(job) && from_ms < to_ms) {
            steps[count++] = (struct step){from_ms, job->members * weights[job->shape]};
            steps[count++] = (struct step){to_ms, -job->members * weights[job->shape]};
        }
    }
    qsort(steps, count, sizeof *steps, earlier_first);
    double weight = 0, most = 0;
    int64_t instant_ms = 0;
    for (size_t i = 0; i < count; i++) {
        weight += steps[i].weight;
        if (steps[i].weight > 0 && weight >= most) {
            most = weight;
            instant_ms = steps[i].time_ms;
        }
    }
    free(steps);
    return instant_ms;
}

/* From the first arrival to the latest finite end, or else the latest start. */
static struct window whole_run(const struct demand *demand, struct promise promise)
{
    struct window whole = {.promise = promise, .from_ms = FAR_MS, .to_ms = -FAR_MS};
    for (size_t j = 0; j < demand->job_count; j++) {
        const struct demand_job *job = &demand->jobs[j];
        int64_t end_ms =
            latest_start_ms(job, &promise) + (job->duration_ms < FAR_MS ? job->duration_ms : 0);
        whole.from_ms = least(whole.from_ms, job->arrival_ms);
        whole.to_ms = end_ms > whole.to_ms ? end_ms : whole.to_ms;
    }
    return whole;
}

struct window heaviest_window(const struct demand *demand, struct promise promise,
                              const double *weights)
{
    int64_t instant_ms = heaviest_instant(demand, &promise, weights);
    struct window best = {promise, instant_ms, instant_ms + 1};
    if (promise.wait_ms > MAX_TIME_MS || (promise.wait_ms == 0 && promise.excused == 0))
        return best;

    double most = window_weight(demand, &best, weights, NULL);
    struct window whole = whole_run(demand, promise);
    for (int level = 0; level < WINDOW_LEVELS; level++) {
        int64_t half = (whole.to_ms - whole.from_ms) / (INT64_C(2) << level);
        for (int64_t i = 0; half > 0 && i + 1 < INT64_C(2) << level; i++) {
            struct window window = {promise, whole.from_ms + i * half,
                                    whole.from_ms + (i + 2) * half};
            double weight = window_weight(demand, &window, weights, NULL);
            if (weight > most) {
                most = weight;
                best = window;
            }
        }
    }
    return best;
}
