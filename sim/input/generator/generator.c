#include "input/generator/parts.h"
#include "model/slurm/submitters.h"

#include "base/number.h"

/* Each aspect has its own stream, so that a change to one leaves the draws of the others alone. */
struct job_draw {
    const struct generator *generator;
    struct workload *workload;
    struct random shapes, sizes, durations;
    struct job *lowest; /* of each shape, with indices into `workload` */
    struct deck trace_jobs;
    struct buffer name;
};

struct generator *generator_new(void)
{
    struct generator *generator = allocate(1, sizeof *generator);
    generator->arrivals.scale = 1;
    workload_init(&generator->bounds);
    return generator;
}

void generator_free(struct generator *generator)
{
    if (!generator)
        return;
    arrival_distribution_release(&generator->arrivals);
    workload_release(&generator->bounds);
    arena_release(&generator->arena);
    free(generator);
}

const struct source *generator_source(const struct generator *generator)
{
    return &generator->source;
}

static bool fail_too_many(struct origin origin, struct error *err)
{
    return fail_at(err, origin, NULL, "that makes more than the limit of %s jobs; ask for fewer",
                   human_count(MAX_JOBS).text);
}

static bool fail_too_long(struct origin origin, struct error *err)
{
    return fail_at(err, origin, NULL,
                   "the arrivals would pass the limit of 1,000 years; ask for fewer jobs or a "
                   "higher rate");
}

bool generator_check_size(const struct generator *generator, struct origin origin,
                          struct error *err)
{
    double gap_ms = generator->arrivals.mean_gap_ms / generator->arrivals.scale;
    if (!generator->jobs && generator->arrivals.pattern == ARRIVE_AT_ONCE)
        return fail_at(err, origin, NULL,
                       "jobs that all arrive at once have no span; give a number of jobs");
    if (generator->jobs ? generator->jobs > MAX_JOBS
                        : (double)generator->span_ms > gap_ms * MAX_JOBS)
        return fail_too_many(origin, err);
    if (!generator->span_ms && gap_ms * (double)(generator->jobs - 1) > (double)MAX_TIME_MS)
        return fail_too_long(origin, err);
    return true;
}

bool generator_resize(struct generator *generator, struct generator_size size, struct error *err)
{
    if (size.scale > 0) {
        generator->arrivals.scale *= size.scale;
        double jobs = fmin(round((double)generator->jobs * size.scale), MAX_JOBS + 1);
        generator->jobs = generator->jobs ? (size_t)fmax(jobs, 1) : 0;
    }
    if (size.jobs || size.span_ms) {
        generator->jobs = size.jobs;
        generator->span_ms = size.span_ms;
    }
    return generator_check_size(generator, (struct origin){0}, err);
}

static size_t draw_shape(struct job_draw *drawing)
{
    const struct job_shape *shapes = drawing->generator->shapes;
    size_t low = 0;
    size_t high = drawing->generator->shape_count - 1;
    double point = random_unit(&drawing->shapes) * shapes[high].weight_so_far;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (point < shapes[middle].weight_so_far)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* `low` itself unless `high` is above it. */
static int64_t draw_between(struct random *random, int64_t low, int64_t high)
{
    return high <= low ? low : low + (int64_t)(random_next(random) % (uint64_t)(high - low + 1));
}

static struct job draw_from_shape(struct job_draw *drawing, size_t index)
{
    const struct job_shape *shape = &drawing->generator->shapes[index];
    const struct job *high = &drawing->generator->bounds.jobs[2 * index + 1];
    struct job job = drawing->lowest[index];
    struct ps_request *request = &job.request;
    struct random *sizes = &drawing->sizes;

    request->gpus = (uint16_t)draw_between(sizes, request->gpus, high->request.gpus);
    if (request->ask != PS_ASK_PROFILE)
        request->amount = (int32_t)draw_between(sizes, request->amount, high->request.amount);
    request->compute_ppm =
        (int32_t)draw_between(sizes, request->compute_ppm, high->request.compute_ppm);
    request->cpu_milli = (int32_t)draw_between(sizes, request->cpu_milli, high->request.cpu_milli);
    request->memory_mib =
        (int32_t)draw_between(sizes, request->memory_mib, high->request.memory_mib);
    job.replicas = (uint32_t)draw_between(sizes, job.replicas, high->replicas);
    if (shape->ends)
        job.duration_ms = llround(draw_distribution(&drawing->durations, &shape->duration_ms));
    return job;
}

/* What a trace recorded of one job's fate says nothing of a job like it. */
static struct job draw_from_trace(struct job_draw *drawing)
{
    const struct workload *trace = drawing->generator->trace;
    struct job job = trace->jobs[deck_deal(&drawing->trace_jobs, &drawing->shapes)];
    const struct job_detail *recorded = job_detail(trace, &job);
    job.detail = 0;
    job = workload_import(drawing->workload, trace, &job);
    job.flags &= ~(uint32_t)(JOB_IN_PLACE | JOB_DAEMON);
    if (recorded->time_limit_ms || recorded->checkpoint_ms || recorded->system_fields ||
        recorded->submitter || recorded->min_nodes) {
        struct submitter submitter = submitter_at(trace, recorded->submitter);
        struct job_detail kept = {.time_limit_ms = recorded->time_limit_ms,
                                  .checkpoint_ms = recorded->checkpoint_ms,
                                  .system_fields = recorded->system_fields,
                                  .submitter = workload_submitter(drawing->workload, &submitter),
                                  .min_nodes = recorded->min_nodes};
        job.detail = workload_detail(drawing->workload, &kept);
    }
    return job;
}

static bool add_job(struct job_draw *drawing, int64_t arrival_ms)
{
    const struct generator *generator = drawing->generator;
    size_t shape = generator->trace ? 0 : draw_shape(drawing);
    struct job job = generator->trace ? draw_from_trace(drawing) : draw_from_shape(drawing, shape);
    job.arrival_ms = arrival_ms;
    buffer_clear(&drawing->name);
    buffer_add(&drawing->name, generator->trace ? "job" : generator->shapes[shape].name);
    buffer_add_n(&drawing->name, "-", 1);
    number_integer(&drawing->name, (int64_t)drawing->workload->count + 1);
    drawing->workload->has_times |= job.duration_ms != TIME_ENDLESS;
    return workload_add(drawing->workload, &job, drawing->name.text);
}

static bool add_jobs(struct job_draw *drawing, struct arrival_clock *arrivals, struct error *err)
{
    const struct generator *generator = drawing->generator;
    struct origin origin = {.file = generator->source.path};
    while (!generator->jobs || drawing->workload->count < generator->jobs) {
        double time_ms = round(arrival_clock_next(arrivals));
        if (generator->span_ms && time_ms >= (double)generator->span_ms)
            break;
        if (!(time_ms + (double)generator->start_ms <= (double)MAX_TIME_MS))
            return fail_too_long(origin, err);
        if (!add_job(drawing, generator->start_ms + (int64_t)time_ms))
            return fail_too_many(origin, err);
    }
    return true;
}

bool generator_draw(const struct generator *generator, uint64_t seed, struct workload *workload,
                    struct error *err)
{
    struct job_draw drawing = {.generator = generator,
                               .workload = workload,
                               .shapes = random_stream(seed, "shapes"),
                               .sizes = random_stream(seed, "sizes"),
                               .durations = random_stream(seed, "durations"),
                               .lowest = allocate(generator->shape_count, sizeof(struct job))};
    const struct workload *bounds = &generator->bounds;
    for (size_t i = 0; i < generator->shape_count; i++)
        drawing.lowest[i] = workload_import(workload, bounds, &bounds->jobs[2 * i]);
    deck_init(&drawing.trace_jobs, generator->trace ? (uint32_t)generator->trace->count : 0);
    notices_add_all(&workload->notices, &bounds->notices);
    workload->source = generator->source;
    workload->dated = generator->dated;
    workload->has_times = generator->arrivals.pattern != ARRIVE_AT_ONCE;

    /* Room for all at once: growing by doubling would hold up to twice the memory. */
    if (generator->jobs && !generator->span_ms) {
        workload->jobs = reallocate(workload->jobs, generator->jobs, sizeof *workload->jobs);
        workload->capacity = generator->jobs;
    }
    struct arrival_clock arrivals;
    arrival_clock_init(&arrivals, &generator->arrivals, seed);
    bool drawn = add_jobs(&drawing, &arrivals, err);

    arrival_clock_release(&arrivals);
    deck_release(&drawing.trace_jobs);
    buffer_release(&drawing.name);
    free(drawing.lowest);
    return drawn;
}
