/* KAI Scheduler's Queue objects, as a queue tree. */
#include "input/kubernetes/object.h"

#include "input/build.h"
#include "input/values/units.h"

#define MAX_GPUS INT64_C(1000000000) /* and the most weight */

struct dated_queue {
    struct queue_spec spec;
    int64_t created_ms;
    size_t position;
};

struct queue_reader {
    const char *file;
    struct queue_tree *tree;
    struct dated_queue *queues;
    size_t count, capacity;
    struct remarks remarks;
};

/* Leaves `amount` alone if the member is missing. -1 is unlimited. */
static bool read_amount(const struct queue_reader *reader, const struct value *member,
                        int64_t scale, int64_t *amount, struct error *err)
{
    if (!member || member->kind == VALUE_NULL)
        return true;
    const char *problem = parse_scaled(text_or_empty(member), scale, amount);
    if (!problem && *amount == -scale && !same_text(member->key, "overQuotaWeight"))
        *amount = PS_UNLIMITED;
    else if (!problem && (*amount < 0 || *amount > MAX_GPUS * scale))
        problem = "is out of range; give a number from 0 up, or -1 for an unlimited quota or limit";
    return member_ok(problem, reader->file, member, err);
}

static void remark_on_unmodelled(struct queue_reader *reader, const struct value *spec,
                                 const char *name)
{
    static const char *const limits[] = {"resources.cpu.limit", "resources.memory.limit",
                                         "resources.cpu.quota", "resources.memory.quota"};
    bool limited = false;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        limited |= text_at(spec, limits[i]) && !same_text(text_at(spec, limits[i]), "-1");
    if (limited)
        remarks_add(&reader->remarks, "NotModelled", name,
                    "quotas and limits on CPU and memory are ignored; only GPUs count");
    if (text_at(spec, "preemptMinRuntime") || text_at(spec, "reclaimMinRuntime"))
        remarks_add(&reader->remarks, "NotModelled", name,
                    "a queue's own minimum runtimes are ignored; set them for all queues with "
                    "--preempt-min-runtime and --reclaim-min-runtime");
}

static bool read_queue(struct queue_reader *reader, const struct value *object,
                       struct dated_queue *queue, struct error *err)
{
    const struct value *spec = value_get(object, "spec"), *gpu = value_at(spec, "resources.gpu");
    const struct value *priority = value_get(spec, "priority");
    const struct value *created = value_at(object, "metadata.creationTimestamp");
    const char *parent = value_text(spec, "parentQueue");
    struct origin origin = {reader->file, object->line};
    int64_t rank = DEFAULT_QUEUE_PRIORITY;

    queue->spec.name = arena_text(&reader->tree->arena, text_at(object, "metadata.name"));
    queue->spec.parent_name = parent && *parent ? arena_text(&reader->tree->arena, parent) : NULL;
    if (!queue->spec.name || !*queue->spec.name)
        return fail_at(err, origin, "metadata.name", "a queue has no name; give it one");
    if (!text_at(gpu, "limit"))
        return fail_at(err, origin, "spec.resources.gpu.limit",
                       "queue %.80s has no GPU limit, which KAI's documents read both as 0 and as "
                       "none; give one, or -1 for none",
                       queue->spec.name);
    if (priority && priority->text) {
        const char *problem = parse_integer(priority->text, &rank);
        if (!problem && (rank < INT32_MIN || rank > INT32_MAX))
            problem = "is out of range; a priority has 32 bits";
        if (!member_ok(problem, reader->file, priority, err))
            return false;
    }
    queue->spec.priority = (int32_t)rank;
    remark_on_unmodelled(reader, spec, queue->spec.name);
    if (!text_at(gpu, "overQuotaWeight") && !same_text(text_at(gpu, "quota"), "-1"))
        remarks_add(&reader->remarks, "Assumption", queue->spec.name,
                    "with no overQuotaWeight for GPUs the weight is 0, as in KAI, so its fair "
                    "share never passes its quota");
    return (!created || !created->text ||
            member_ok(parse_date(created->text, DATE_ORDER_UNKNOWN, &queue->created_ms),
                      reader->file, created, err)) &&
           read_amount(reader, value_get(gpu, "quota"), PS_GPU, &queue->spec.quota, err) &&
           read_amount(reader, value_get(gpu, "limit"), PS_GPU, &queue->spec.limit, err) &&
           read_amount(reader, value_get(gpu, "overQuotaWeight"), 1000, &queue->spec.weight_milli,
                       err);
}

static bool visit_object(void *context, const struct value *object, struct error *err)
{
    struct queue_reader *reader = context;
    const char *kind = value_text(object, "kind"), *api = value_text(object, "apiVersion");
    struct dated_queue queue = {.spec = {.parent = QUEUE_ROOT, .line = object->line},
                                .created_ms = INT64_MAX,
                                .position = reader->count};

    if (kind ? !same_any_case(kind, "Queue") || (api && strstr(api, "volcano"))
             : !value_at(object, "spec.resources")) {
        if (same_text(kind, "Queue"))
            notices_add(&reader->tree->notices, "Ignored",
                        "%s: Volcano's queues are ignored; only KAI's are read",
                        base_name(reader->file));
        else
            notice_other_kind(&reader->tree->notices, reader->file, object);
        return true;
    }
    if (!check_queue_count(reader->count, (struct origin){reader->file, object->line}, err) ||
        !read_queue(reader, object, &queue, err))
        return false;
    APPEND(reader->queues, reader->count, reader->capacity, queue);
    return true;
}

static int oldest_first(const void *left, const void *right)
{
    const struct dated_queue *a = left, *b = right;
    return THEN(ORDER(a->created_ms, b->created_ms), ORDER(a->position, b->position));
}

bool read_kubernetes_queues(struct stream *stream, const struct read_options *options UNUSED,
                            struct queue_tree *tree, struct error *err)
{
    struct queue_reader reader = {.file = stream_name(stream), .tree = tree};
    bool ok = each_object(stream, visit_object, &reader, err);

    if (reader.count)
        qsort(reader.queues, reader.count, sizeof *reader.queues, oldest_first);
    for (size_t i = 0; i < reader.count; i++)
        APPEND(tree->queues, tree->count, tree->capacity, reader.queues[i].spec);
    remarks_report(&reader.remarks, reader.file, "queue", &tree->notices);
    free(reader.queues);
    if (ok && tree->count == 0)
        return fail_at(err, (struct origin){reader.file, 0}, NULL,
                       "there is no KAI Queue in this file; give the output of kubectl get "
                       "queues.scheduling.run.ai -o yaml");
    return ok;
}
