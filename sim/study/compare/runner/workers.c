/* Runs that can share a stage form a batch. Each thread takes batches of its own while there are
 * any, so that none waits for another to build a stage, and then helps with what is left. */
#include "study/compare/runner/workers.h"

#include "base/parallel.h"
#include "replay/simulate.h"
#include "study/compare/runner/run_log.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A stage, with those of its inputs that had to be made for it. */
struct rig {
    struct cluster cluster;
    struct workload workload;
    struct run_inputs inputs;
    const char *topology;
    struct stage *stage;
};

struct batch {
    size_t first_run, stride, count;
    atomic_size_t claimed, finished;
    pthread_mutex_t lock; /* of `rig` */
    struct rig *rig;
};

struct crew {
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

static void rig_free(struct rig *rig)
{
    if (!rig)
        return;
    stage_free(rig->stage);
    workload_release(&rig->workload);
    cluster_release(&rig->cluster);
    free(rig);
}

static bool rig_inputs(struct rig *rig, const struct sweep *sweep, size_t run, struct error *err)
{
    size_t cell = run / sweep->seed_count;
    const struct sweep_value *source = sweep_value(sweep, cell, AXIS_WORKLOAD);
    const struct system *system = sweep_value(sweep, cell, AXIS_SYSTEM)->system;
    rig->inputs = sweep->shared;
    rig->inputs.cluster = sweep_value(sweep, cell, AXIS_CLUSTER)->cluster;
    rig->inputs.workload = source->workload;
    if (!sweep->adapted) {
        cluster_copy(&rig->cluster, rig->inputs.cluster);
        rig->inputs.cluster = &rig->cluster;
        if (!system_adapt_cluster(system, sweep->system_context, &rig->cluster, err))
            return false;
    }
    rig->topology = system_topology(system, sweep->system_context, rig->inputs.cluster);
    if (source->generator) {
        uint64_t seed = sweep->seeds[run % sweep->seed_count];
        if (!sweep->draw(sweep->draw_context, source->generator, seed, &rig->workload, err))
            return false;
    } else if (sweep->adapted) {
        return true;
    } else {
        workload_init(&rig->workload);
        (void)workload_append(&rig->workload, source->workload); /* a copy is within the limits */
    }
    rig->inputs.workload = &rig->workload;
    return system_adapt_workload(system, sweep->system_context, rig->inputs.cluster, &rig->workload,
                                 err);
}

static struct rig *rig_new(const struct sweep *sweep, size_t run, const struct settings *settings,
                           struct error *err)
{
    struct rig *rig = allocate(1, sizeof *rig);
    if (rig_inputs(rig, sweep, run, err))
        rig->stage = stage_new(&rig->inputs, settings, err);
    if (rig->stage)
        return rig;
    rig_free(rig);
    return NULL;
}

/* Of several failures the earliest run's is reported. Always false. */
static bool note_failure(struct crew *crew, size_t run, const struct error *err)
{
    pthread_mutex_lock(&crew->lock);
    if (!atomic_exchange(&crew->failed, true) || run < crew->failed_run) {
        crew->failed_run = run;
        *crew->err = *err;
    }
    pthread_mutex_unlock(&crew->lock);
    return false;
}

/* A workload that was read has one set of scales, kept under its first seed. */
static double *gap_scales_of(const struct crew *crew, size_t run)
{
    const struct sweep *sweep = crew->sweep;
    size_t workload = sweep_position(sweep, run / sweep->seed_count, AXIS_WORKLOAD);
    size_t seed = sweep->values[AXIS_WORKLOAD][workload].generator ? run % sweep->seed_count : 0;
    return &crew->gap_scales[(workload * sweep->seed_count + seed) * sweep->sizes[AXIS_LOAD]];
}

/* Fixes one draw's scales on the first cluster, so that every variant sees the same arrivals. */
static bool fix_gap_scales(void *context, size_t draw)
{
    struct crew *crew = context;
    const struct sweep *sweep = crew->sweep;
    size_t workload = draw / sweep->seed_count;
    size_t seed = draw % sweep->seed_count;
    if (seed > 0 && !sweep->values[AXIS_WORKLOAD][workload].generator)
        return true;

    size_t run = workload * sweep_cells_from(sweep, AXIS_CLUSTER) * sweep->seed_count + seed;
    struct settings settings = sweep_settings(sweep, run);
    struct error err = {0};
    struct rig *rig = rig_new(sweep, run, &settings, &err);
    bool fixed = rig != NULL;
    if (rig && (settings.mode == MODE_REPLAY || rig->inputs.workload->has_times))
        for (size_t i = 0; fixed && i < sweep->sizes[AXIS_LOAD]; i++)
            fixed = stage_gap_scale(rig->stage, sweep->values[AXIS_LOAD][i].load,
                                    &gap_scales_of(crew, run)[i], &err);
    rig_free(rig);
    return fixed || note_failure(crew, run, &err);
}

static bool prepare_gap_scales(struct crew *crew)
{
    const struct sweep *sweep = crew->sweep;
    struct settings first = sweep_settings(sweep, 0);
    bool one_fleet = sweep_cells_from(sweep, AXIS_CLUSTER) == sweep_cells_from(sweep, AXIS_POLICY);
    if (one_fleet || first.load <= 0 || first.mode == MODE_FILL)
        return true;
    size_t draws = sweep->sizes[AXIS_WORKLOAD] * sweep->seed_count;
    crew->gap_scales = allocate(draws * sweep->sizes[AXIS_LOAD], sizeof *crew->gap_scales);
    return parallel_for(draws, crew->workers->threads, fix_gap_scales, crew);
}

static bool do_run(struct crew *crew, struct batch *batch, size_t run, struct buffer *packed,
                   struct error *err)
{
    const struct sweep *sweep = crew->sweep;
    struct settings settings = sweep_settings(sweep, run);
    if (crew->gap_scales)
        settings.gap_scale =
            gap_scales_of(crew, run)[sweep_position(sweep, run / sweep->seed_count, AXIS_LOAD)];

    pthread_mutex_lock(&batch->lock);
    if (!batch->rig)
        batch->rig = rig_new(sweep, run, &settings, err);
    const struct rig *rig = batch->rig;
    pthread_mutex_unlock(&batch->lock);
    if (!rig)
        return false;

    settings.rules.topology = rig->topology;
    struct result result = {0};
    bool done = simulate(rig->stage, &settings, NULL, &result, err);
    if (done)
        record_pack(packed, run, &result);
    result_release(&result);
    if (!done)
        return false;

    pthread_mutex_lock(&crew->lock);
    done = crew->workers->deliver(crew->workers->context, packed, err);
    pthread_mutex_unlock(&crew->lock);
    return done;
}

static void drain(struct crew *crew, struct batch *batch)
{
    struct buffer packed = {0};
    while (!atomic_load(&crew->failed)) {
        size_t at = atomic_fetch_add(&batch->claimed, 1);
        if (at >= batch->count)
            break;
        size_t run = batch->first_run + at * batch->stride;
        struct error err;
        if (crew->workers->wanted[run] && !do_run(crew, batch, run, &packed, &err))
            note_failure(crew, run, &err);
        if (atomic_fetch_add(&batch->finished, 1) + 1 == batch->count) {
            rig_free(batch->rig);
            batch->rig = NULL;
        }
    }
    buffer_release(&packed);
}

static bool work(void *context, size_t task)
{
    struct crew *crew = context;
    if (task < crew->batch_count)
        drain(crew, &crew->batches[task]);
    else
        for (size_t i = 0; i < crew->batch_count; i++)
            drain(crew, &crew->batches[i]);
    return !atomic_load(&crew->failed);
}

/* A generator gives each seed its own workload, and so its own stage. */
static void make_batches(struct crew *crew)
{
    const struct sweep *sweep = crew->sweep;
    size_t cells = sweep_cells_from(sweep, AXIS_QUEUE);
    size_t capacity = 0;
    for (size_t cell = 0; cell < sweep_cells_from(sweep, AXIS_WORKLOAD); cell += cells) {
        size_t draws = sweep_value(sweep, cell, AXIS_WORKLOAD)->generator ? sweep->seed_count : 1;
        crew->batches =
            grow_array(crew->batches, &capacity, crew->batch_count + draws, sizeof(struct batch));
        for (size_t draw = 0; draw < draws; draw++)
            crew->batches[crew->batch_count++] =
                (struct batch){.first_run = cell * sweep->seed_count + draw,
                               .stride = draws,
                               .count = cells * sweep->seed_count / draws};
    }
    for (size_t i = 0; i < crew->batch_count; i++)
        pthread_mutex_init(&crew->batches[i].lock, NULL);
}

bool workers_run(const struct workers *workers, const struct sweep *sweep, struct error *err)
{
    struct crew crew = {.workers = workers, .sweep = sweep, .err = err};
    pthread_mutex_init(&crew.lock, NULL);
    make_batches(&crew);
    bool done = prepare_gap_scales(&crew) &&
                parallel_for(crew.batch_count + workers->threads, workers->threads, work, &crew);
    for (size_t i = 0; i < crew.batch_count; i++) {
        rig_free(crew.batches[i].rig);
        pthread_mutex_destroy(&crew.batches[i].lock);
    }
    free(crew.batches);
    free(crew.gap_scales);
    pthread_mutex_destroy(&crew.lock);
    return done;
}
