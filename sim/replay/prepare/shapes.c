/* The workload's shapes: for policies, weighted by members; for fragmentation, by jobs. */
#include "base/random.h"
#include "replay/prepare/prepared_inputs.h"

#include <stdlib.h>

enum { MOST_SHAPES = 8192, MOST_PROBES = 256 };

struct census {
    struct keys keys;
    struct ps_shape *shapes;
    uint32_t *jobs; /* whose largest member has the shape */
    size_t count;
};

static void count_members(struct census *census, const struct ps_request *request, uint32_t members,
                          uint32_t jobs)
{
    uint32_t index = keys_add(&census->keys, request, sizeof *request);
    if (index == census->count) {
        census->shapes[index] = (struct ps_shape){.request = *request};
        census->jobs[census->count++] = 0;
    }
    census->shapes[index].weight += members;
    census->jobs[index] += jobs;
}

static void count_job(struct census *census, const struct stage *stage, size_t index)
{
    const struct workload *workload = stage->inputs.workload;
    const struct job *job = &workload->jobs[index];
    if (stage->has_refusals && job_detail(workload, job)->refusal)
        return;
    struct ps_gang gang = stage_gang(stage, job);
    count_members(census, &gang.member, gang.count, 1);
    if (gang.rest_count)
        count_members(census, &gang.rest, gang.rest_count, 0);
}

/* Every job; or if they have too many shapes, one from each of MOST_SHAPES equal stretches. */
static bool take_census(struct census *census, const struct stage *stage, struct random *random)
{
    size_t jobs = stage->inputs.workload->count, next = 0;
    for (; next < jobs && (census->count <= MOST_SHAPES || jobs <= MOST_SHAPES); next++)
        count_job(census, stage, next);
    if (next == jobs)
        return true;
    keys_release(&census->keys);
    census->count = 0;
    for (uint64_t i = 0; i < MOST_SHAPES; i++)
        count_job(census, stage, (i * jobs + random_below(random, (uint32_t)jobs)) / MOST_SHAPES);
    return false;
}

static int compare_probes(const void *left, const void *right)
{
    const struct probe *a = left, *b = right;
    const struct ps_request *p = &a->request, *q = &b->request;
    int64_t steps[] = {p->gpus - q->gpus, p->ask - q->ask, (int64_t)p->amount - q->amount,
                       (int64_t)p->cpu_milli - q->cpu_milli};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i])
            return steps[i] < 0 ? -1 : 1;
    return (a->through > b->through) - (a->through < b->through);
}

/* Evenly spaced draws from the shapes in order of size err far less than independent ones. */
static void thin_probes(struct stage *stage, struct random *random)
{
    struct probe *all = stage->probes;
    size_t count = stage->probe_count, at = 0;
    qsort(all, count, sizeof *all, compare_probes);
    stage->probes = allocate(MOST_PROBES, sizeof *all);
    stage->probe_count = MOST_PROBES;
    stage->probes_sampled = true;
    double through = all[0].weight;
    for (size_t i = 0; i < MOST_PROBES; i++) {
        double draw = ((double)i + random_unit(random)) / MOST_PROBES;
        while (through <= draw && at + 1 < count)
            through += all[++at].weight;
        stage->probes[i] = (struct probe){.request = all[at].request,
                                          .weight = 1.0 / MOST_PROBES,
                                          .through = (double)(i + 1) / MOST_PROBES};
    }
    free(all);
}

static void list_probes(struct stage *stage, const struct census *census)
{
    double jobs = 0, through = 0;
    for (size_t i = 0; i < census->count; i++)
        jobs += census->shapes[i].request.gpus ? census->jobs[i] : 0;
    stage->probes = allocate(census->count, sizeof *stage->probes);
    for (size_t i = 0; i < census->count; i++) {
        if (!census->shapes[i].request.gpus || !census->jobs[i])
            continue;
        through += census->jobs[i];
        stage->probes[stage->probe_count++] = (struct probe){.request = census->shapes[i].request,
                                                             .weight = census->jobs[i] / jobs,
                                                             .through = through / jobs};
    }
}

void stage_find_shapes(struct stage *stage)
{
    /* Runs with different seeds share the stage, so its samples have a seed of their own. */
    struct random random = random_stream(0, "shapes");
    size_t jobs = stage->inputs.workload->count;
    size_t room = 2 * (jobs < MOST_SHAPES ? jobs : MOST_SHAPES);
    struct census census = {.shapes = reallocate(NULL, room, sizeof *census.shapes),
                            .jobs = reallocate(NULL, room, sizeof *census.jobs)};
    if (!take_census(&census, stage, &random)) {
        stage->probes_sampled = true;
        notices_add(&stage->notices, "Sampled",
                    "the workload has over %d shapes, so its mix is taken from a sample of as many "
                    "jobs",
                    MOST_SHAPES);
    }
    stage->mix = ps_mix_new(stage->fleet, census.shapes, census.count);
    list_probes(stage, &census);
    if (stage->probe_count > MOST_PROBES)
        thin_probes(stage, &random);
    keys_release(&census.keys);
    free(census.shapes);
    free(census.jobs);
}
