/* Runs that can share prepared inputs form a batch. Each thread takes batches of its own while
 * there are any, so that none waits for another to build prepared inputs, and then helps with what
 * is left. */
#include "base/parallel.h"
#include "replay/simulate.h"
#include "session/redraw/redraw.h"
#include "study/compare/runner/run_log.h"
#include "study/compare/runner/runner.h"

#include <pthread.h>
#include <stdatomic.h>

/* Prepared inputs, with those of its inputs that had to be made for it. */
struct prepared_batch {
    struct cluster cluster;
    struct workload workload;
    struct run_inputs inputs;
    const char *topology;
    struct prepared_inputs *prepared;
};

struct batch {
    size_t first_run, stride, count;
    atomic_size_t claimed, finished;
    pthread_mutex_t lock; /* of `prepared_batch` */
    struct prepared_batch *prepared_batch;
};

struct worker_pool {
    const struct workers *workers;
    const struct sweep *sweep;
    struct batch *batches;
    size_t batch_count;
    double *gap_scales; /* [workload][seed][load]; NULL if each run can work out its own */

    atomic_bool failed;
    pthread_mutex_t lock; /* of deliveries, and of the two fields below */
    size_t failed_run;
    struct error *err;
};

static void prepared_batch_free(struct prepared_batch *prepared_batch)
{
    if (!prepared_batch)
        return;
    prepared_free(prepared_batch->prepared);
    workload_release(&prepared_batch->workload);
    cluster_release(&prepared_batch->cluster);
    free(prepared_batch);
}

static bool prepared_batch_inputs(struct prepared_batch *prepared_batch, const struct sweep *sweep,
                                  size_t run, struct error *err)
{
    size_t cell = run / sweep->seed_count;
    const struct sweep_value *source = sweep_value(sweep, cell, AXIS_WORKLOAD);
    const struct system *system = sweep_scheduler(sweep, cell)->system;
    const struct system_context *context = &sweep_scheduler(sweep, cell)->context;
    prepared_batch->inputs = sweep->shared;
    prepared_batch->inputs.cluster = sweep_value(sweep, cell, AXIS_CLUSTER)->cluster;
    prepared_batch->inputs.workload = source->workload;
    if (!sweep->adapted) {
        cluster_copy(&prepared_batch->cluster, prepared_batch->inputs.cluster);
        prepared_batch->inputs.cluster = &prepared_batch->cluster;
        if (!system_adapt_cluster(system, context, &prepared_batch->cluster, err))
            return false;
    }
    prepared_batch->topology = system_topology(system, context, prepared_batch->inputs.cluster);
    if (source->generator) {
        uint64_t seed = sweep->seeds[run % sweep->seed_count];
        if (!sweep->draw(sweep->draw_context, source->generator, seed, &prepared_batch->workload,
                         err))
            return false;
    } else if (source->redraw) {
        struct settings settings = sweep_settings(sweep, run);
        if (!redraw_jobs(source->redraw, &settings, &prepared_batch->workload, err))
            return false;
    } else if (sweep->adapted) {
        return true;
    } else {
        workload_copy(&prepared_batch->workload, source->workload);
    }
    prepared_batch->inputs.workload = &prepared_batch->workload;
    return system_adapt_workload(system, context, prepared_batch->inputs.cluster,
                                 &prepared_batch->workload, err);
}

static struct prepared_batch *prepared_batch_new(const struct sweep *sweep, size_t run,
                                                 const struct settings *settings, struct error *err)
{
    struct prepared_batch *prepared_batch = allocate(1, sizeof *prepared_batch);
    if (prepared_batch_inputs(prepared_batch, sweep, run, err))
        prepared_batch->prepared = prepare_inputs(&prepared_batch->inputs, settings, err);
    if (prepared_batch->prepared)
        return prepared_batch;
    prepared_batch_free(prepared_batch);
    return NULL;
}

/* Of several failures the earliest run's is reported. Always false. */
static bool note_failure(struct worker_pool *pool, size_t run, const struct error *err)
{
    pthread_mutex_lock(&pool->lock);
    if (!atomic_exchange(&pool->failed, true) || run < pool->failed_run) {
        pool->failed_run = run;
        *pool->err = *err;
    }
    pthread_mutex_unlock(&pool->lock);
    return false;
}

/* A workload that is not drawn has one set of scales, kept under its first seed. */
static double *gap_scales_of(const struct worker_pool *pool, size_t run)
{
    const struct sweep *sweep = pool->sweep;
    size_t workload = sweep_position(sweep, run / sweep->seed_count, AXIS_WORKLOAD);
    size_t seed =
        sweep_draws_jobs(&sweep->values[AXIS_WORKLOAD][workload]) ? run % sweep->seed_count : 0;
    return &pool->gap_scales[(workload * sweep->seed_count + seed) * sweep->sizes[AXIS_LOAD]];
}

/* Fixes one draw's scales on the first cluster, so that every variant sees the same arrivals. */
static bool fix_gap_scales(void *context, size_t draw)
{
    struct worker_pool *pool = context;
    const struct sweep *sweep = pool->sweep;
    size_t workload = draw / sweep->seed_count;
    size_t seed = draw % sweep->seed_count;
    if (seed > 0 && !sweep_draws_jobs(&sweep->values[AXIS_WORKLOAD][workload]))
        return true;

    size_t run = workload * sweep_cells_from(sweep, AXIS_CLUSTER) * sweep->seed_count + seed;
    struct settings settings = sweep_settings(sweep, run);
    struct error err = {0};
    struct prepared_batch *prepared_batch = prepared_batch_new(sweep, run, &settings, &err);
    bool fixed = prepared_batch != NULL;
    if (prepared_batch &&
        (settings.mode == MODE_REPLAY || prepared_batch->inputs.workload->has_times))
        for (size_t i = 0; fixed && i < sweep->sizes[AXIS_LOAD]; i++)
            fixed = prepared_gap_scale(prepared_batch->prepared, sweep->values[AXIS_LOAD][i].load,
                                       &gap_scales_of(pool, run)[i], &err);
    prepared_batch_free(prepared_batch);
    return fixed || note_failure(pool, run, &err);
}

static bool prepare_gap_scales(struct worker_pool *pool)
{
    const struct sweep *sweep = pool->sweep;
    struct settings first = sweep_settings(sweep, 0);
    bool one_fleet = sweep_cells_from(sweep, AXIS_CLUSTER) == sweep_cells_from(sweep, AXIS_POLICY);
    if (one_fleet || first.load <= 0 || first.steady_ms || first.mode == MODE_FILL)
        return true;
    size_t draws = sweep->sizes[AXIS_WORKLOAD] * sweep->seed_count;
    pool->gap_scales = allocate(draws * sweep->sizes[AXIS_LOAD], sizeof *pool->gap_scales);
    return parallel_for(draws, pool->workers->threads, fix_gap_scales, pool);
}

static bool do_run(struct worker_pool *pool, struct batch *batch, size_t run, struct buffer *packed,
                   struct error *err)
{
    const struct sweep *sweep = pool->sweep;
    struct settings settings = sweep_settings(sweep, run);
    if (pool->gap_scales)
        settings.gap_scale =
            gap_scales_of(pool, run)[sweep_position(sweep, run / sweep->seed_count, AXIS_LOAD)];

    pthread_mutex_lock(&batch->lock);
    if (!batch->prepared_batch)
        batch->prepared_batch = prepared_batch_new(sweep, run, &settings, err);
    const struct prepared_batch *prepared_batch = batch->prepared_batch;
    pthread_mutex_unlock(&batch->lock);
    if (!prepared_batch)
        return false;

    settings.rules.topology = prepared_batch->topology;
    SCOPED(result) result = {0};
    bool done = simulate(prepared_batch->prepared, &settings, NULL, &result, err);
    if (done)
        record_pack(packed, run, &result);
    if (!done)
        return false;

    pthread_mutex_lock(&pool->lock);
    done = pool->workers->deliver(pool->workers->context, packed, err);
    pthread_mutex_unlock(&pool->lock);
    return done;
}

static void drain(struct worker_pool *pool, struct batch *batch)
{
    SCOPED(buffer) packed = {0};
    while (!atomic_load(&pool->failed)) {
        size_t at = atomic_fetch_add(&batch->claimed, 1);
        if (at >= batch->count)
            break;
        size_t run = batch->first_run + at * batch->stride;
        struct error err;
        if (pool->workers->wanted[run] && !do_run(pool, batch, run, &packed, &err))
            note_failure(pool, run, &err);
        if (atomic_fetch_add(&batch->finished, 1) + 1 == batch->count) {
            prepared_batch_free(batch->prepared_batch);
            batch->prepared_batch = NULL;
        }
    }
}

static bool work(void *context, size_t task)
{
    struct worker_pool *pool = context;
    if (task < pool->batch_count)
        drain(pool, &pool->batches[task]);
    else
        for (size_t i = 0; i < pool->batch_count; i++)
            drain(pool, &pool->batches[i]);
    return !atomic_load(&pool->failed);
}

/* Drawn jobs give each seed its own workload, and so its own prepared inputs. Under --steady each
 * load has its own too. */
static void make_batches(struct worker_pool *pool)
{
    const struct sweep *sweep = pool->sweep;
    bool by_load = sweep->schedulers[0].settings.steady_ms && sweep->sizes[AXIS_LOAD] > 1;
    size_t cells = by_load ? 1 : sweep_cells_from(sweep, AXIS_QUEUE);
    size_t capacity = 0;
    for (size_t cell = 0; cell < sweep_cells_from(sweep, AXIS_WORKLOAD); cell += cells) {
        size_t draws =
            sweep_draws_jobs(sweep_value(sweep, cell, AXIS_WORKLOAD)) ? sweep->seed_count : 1;
        pool->batches =
            grow_array(pool->batches, &capacity, pool->batch_count + draws, sizeof(struct batch));
        for (size_t draw = 0; draw < draws; draw++)
            pool->batches[pool->batch_count++] =
                (struct batch){.first_run = cell * sweep->seed_count + draw,
                               .stride = draws,
                               .count = cells * sweep->seed_count / draws};
    }
    for (size_t i = 0; i < pool->batch_count; i++)
        pthread_mutex_init(&pool->batches[i].lock, NULL);
}

bool workers_run(const struct workers *workers, const struct sweep *sweep, struct error *err)
{
    struct worker_pool pool = {.workers = workers, .sweep = sweep, .err = err};
    pthread_mutex_init(&pool.lock, NULL);
    make_batches(&pool);
    bool done = prepare_gap_scales(&pool) &&
                parallel_for(pool.batch_count + workers->threads, workers->threads, work, &pool);
    for (size_t i = 0; i < pool.batch_count; i++) {
        prepared_batch_free(pool.batches[i].prepared_batch);
        pthread_mutex_destroy(&pool.batches[i].lock);
    }
    FREE_ALL(pool.batches, pool.gap_scales);
    pthread_mutex_destroy(&pool.lock);
    return done;
}
