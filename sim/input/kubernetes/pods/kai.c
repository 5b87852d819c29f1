/* What a pod tells KAI Scheduler: its queue, and its fractions, NvFractions included. Those are
 * annotations, not resources. */
#include "input/kubernetes/pods/pod.h"

#include "input/values/units.h"

struct kai_annotations {
    const struct value *fraction, *memory, *devices;
    const struct value *request, *limit, *portion_limit, *mode;
};

static void find_in(const struct value *metadata, struct kai_annotations *found)
{
    for (const struct value *item = members_of(value_get(metadata, "annotations")); item;
         item = item->next) {
        const char *key = item->key;
        bool of_container = starts_with(key, "nvidia.com/container.");
        if (same_text(key, "gpu-fraction"))
            found->fraction = item;
        else if (same_text(key, "gpu-memory"))
            found->memory = item;
        else if (same_text(key, "gpu-fraction-num-devices"))
            found->devices = item;
        else if (of_container && ends_with(key, ".gpu-memory.request"))
            found->request = item;
        else if (of_container && ends_with(key, ".gpu-memory.limit"))
            found->limit = item;
        else if (starts_with(key, "kai.scheduler/") && ends_with(key, ".gpu-memory.portion.limit"))
            found->portion_limit = item;
        else if ((of_container && ends_with(key, ".gpu-compute.mode")) ||
                 same_text(key, "kai.scheduler/gpu-compute-sharing-mode"))
            found->mode = item;
    }
}

static const char *parse_portion(const struct value *item, int32_t *ppm)
{
    const char *text = text_or_empty(item);
    if (strpbrk(text, "%/") || parse_fraction(text, ppm) || *ppm <= 0 || *ppm >= PS_PPM)
        return "is not a fraction above 0 and below 1; write one such as 0.5";
    return NULL;
}

static const char *parse_size(const struct value *item, int32_t *mib)
{
    const char *problem = parse_quantity_mib(text_or_empty(item), ROUND_UP, mib);
    int64_t milli = 0;
    if (problem || parse_quantity_milli(item->text, &milli) || milli >= MIB * 1000)
        return problem;
    return "is less than 1 MiB; give a unit, as in 4Gi";
}

static bool read_nvfractions(const char *file, const struct kai_annotations *kai,
                             struct ps_request *part, struct error *err)
{
    const struct value *request = kai->request ? kai->request : kai->limit;
    const struct value *limit = kai->limit ? kai->limit : kai->request;

    part->ask = PS_ASK_MEMORY;
    if (!member_ok(parse_size(request, &part->amount), file, request, err) ||
        !member_ok(parse_size(limit, &part->limit), file, limit, err))
        return false;
    if (part->limit < part->amount)
        return member_ok("is below the request; raise it", file, limit, err);
    if (part->limit == part->amount)
        part->limit = 0;
    return true;
}

static bool read_portion(const char *file, const struct kai_annotations *kai,
                         struct ps_request *part, struct error *err)
{
    int32_t limit_ppm = 0;
    part->ask = PS_ASK_FRACTION;
    if (!member_ok(parse_portion(kai->fraction, &part->amount), file, kai->fraction, err))
        return false;
    if (!kai->portion_limit)
        return true;
    const char *problem = parse_portion(kai->portion_limit, &limit_ppm);
    if (!problem && limit_ppm <= part->amount)
        problem = "is not above gpu-fraction; raise it";
    part->limit = -limit_ppm;
    return member_ok(problem, file, kai->portion_limit, err);
}

static bool read_positive(const char *file, const struct value *item, int64_t most, int64_t *count,
                          struct error *err)
{
    bool valid = !parse_count(text_or_empty(item), most, count) && *count > 0;
    return valid ||
           fail_at(err, (struct origin){file, item->line}, item->key,
                   "\"%.60s\" is not a whole number from 1 to %lld; write one, with no unit",
                   text_or_empty(item), (long long)most);
}

static bool check_combination(const char *file, const struct pod *pod,
                              const struct kai_annotations *kai, struct error *err)
{
    const struct value *sized = kai->request ? kai->request : kai->limit;
    /* Binding writes a portion back as memory, so a bound pod may show both. */
    if (sized && (kai->fraction || kai->memory) && !value_text(pod->spec, "nodeName"))
        return member_ok("cannot stand beside gpu-fraction or gpu-memory; keep one", file, sized,
                         err);
    if (kai->fraction && kai->memory)
        return member_ok("cannot stand beside gpu-fraction; keep one", file, kai->memory, err);
    if (kai->portion_limit && !kai->fraction)
        return member_ok("needs gpu-fraction; add that", file, kai->portion_limit, err);
    if (kai->devices && !sized && !kai->fraction && !kai->memory)
        return member_ok("needs gpu-fraction or gpu-memory; add one", file, kai->devices, err);
    if (kai->mode && !same_text(kai->mode->text, "sm-sharing") &&
        !same_text(kai->mode->text, "time-slicing"))
        return member_ok("is no compute mode; write time-slicing or sm-sharing", file, kai->mode,
                         err);
    return true;
}

bool add_kai_gpus(struct pod_reader *reader, const struct pod *pod, struct gpu_parts *parts,
                  struct error *err)
{
    const char *file = reader->file;
    struct kai_annotations kai = {0};
    struct ps_request part = {.ask = PS_ASK_MEMORY};
    int64_t devices = 1, memory_mib = 0;

    find_in(pod->metadata, &kai);
    if (!check_combination(file, pod, &kai, err) ||
        (kai.devices && !read_positive(file, kai.devices, MAX_JOB_GPUS, &devices, err)))
        return false;
    if (kai.fraction) {
        if (!read_portion(file, &kai, &part, err))
            return false;
    } else if (kai.memory) {
        if (!read_positive(file, kai.memory, INT32_MAX, &memory_mib, err))
            return false;
        part.amount = (int32_t)memory_mib;
    } else if (!kai.request && !kai.limit) {
        return true;
    } else if (!read_nvfractions(file, &kai, &part, err)) {
        return false;
    }
    if (parts->count)
        return fail_at(err, (struct origin){file, pod->line}, "annotations",
                       "%.80s asks for a part of a GPU by annotation and for GPUs by resource; "
                       "keep one",
                       pod->name);
    part.gpus = (uint16_t)devices;
    part.flags = kai.mode && same_text(kai.mode->text, "sm-sharing") ? PS_SM_SHARING : 0;
    /* Only NvFractions' annotations name a vendor. */
    *parts = (struct gpu_parts){
        .items = {part}, .count = 1, .vendor = kai.request || kai.limit ? "nvidia" : NULL};
    return true;
}

const struct value *kai_label(const struct pod *pod, const char *key)
{
    const struct value *owners = value_get(value_get(pod->owner, "labels"), key);
    return owners ? owners : value_get(value_get(pod->metadata, "labels"), key);
}

static const struct value *queue_label(const struct pod *pod)
{
    const struct value *label = kai_label(pod, "kai.scheduler/queue");
    return label ? label : kai_label(pod, "runai/queue");
}

/* KAI may be installed under any name, which its queue label then gives away. */
bool is_kai_pod(const struct pod *pod)
{
    const char *scheduler = text_or_empty(value_get(pod->spec, "schedulerName"));
    struct kai_annotations kai = {0};

    if (starts_with(scheduler, "kai-scheduler") || starts_with(scheduler, "runai-scheduler"))
        return true;
    if (*scheduler)
        return !same_text(scheduler, "default-scheduler") && queue_label(pod);
    find_in(pod->metadata, &kai);
    return queue_label(pod) || kai.fraction || kai.memory || kai.request || kai.limit;
}

const char *kai_queue(struct pod_reader *reader, const struct pod *pod)
{
    const struct value *label = queue_label(pod);
    if (label || !value_text(pod->spec, "schedulerName") || !is_kai_pod(pod))
        return label ? text_or_empty(label) : NULL;
    const char *project = text_or_empty(kai_label(pod, "project"));
    const char *pool = value_text(value_get(pod->metadata, "labels"), "kai.scheduler/node-pool");
    if (!*project)
        return "default-queue";
    return pool ? arena_format(&reader->scratch, "%s-%s", project, pool) : project;
}
