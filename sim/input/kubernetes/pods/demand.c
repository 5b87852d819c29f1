/* A pod's demand by Kubernetes' rule: the larger of its containers with all sidecars, and its
 * largest init step with the sidecars started before that. */
#include "input/kubernetes/pods/pod.h"

#include "input/kubernetes/dra/claims.h"
#include "input/kubernetes/resources.h"
#include "input/values/scan.h"
#include "input/values/units.h"

enum {
    MAX_RESOURCES = 64,
    NOMINAL_DEVICE_MIB = 81920 /* only to compare an amount of memory with a fraction */
};

struct totals {
    struct ps_resource items[MAX_RESOURCES];
    size_t count;
};

struct phase {
    struct totals totals;
    struct gpu_parts gpus;
};

const struct value *container_resources(struct pod_reader *reader, const struct value *container)
{
    const struct value *requests = value_at(container, "resources.requests");
    const struct value *list = members_of(requests);
    size_t count = 0;

    /* Past the limit the pod is refused anyway, and the search must not grow with its square. */
    for (const struct value *limit = members_of(value_at(container, "resources.limits"));
         limit && count++ <= MAX_RESOURCES; limit = limit->next) {
        if (!value_text(requests, limit->key)) {
            struct value *copy = arena_duplicate(&reader->scratch, limit, 1, sizeof *limit);
            copy->next = list;
            list = copy;
        }
    }
    return list;
}

static int64_t *amount_named(struct totals *totals, const char *name)
{
    size_t i = 0;
    while (i < totals->count && strcmp(totals->items[i].name, name) != 0)
        i++;
    if (i == MAX_RESOURCES)
        return NULL;
    if (i == totals->count)
        totals->items[totals->count++] = (struct ps_resource){name, 0};
    return &totals->items[i].amount_milli;
}

/* With `replace`, as for a pod's own `resources`, the amounts stand in for the sums. */
static bool add_totals(struct pod_reader *reader, const struct value *resources, bool replace,
                       struct totals *totals, struct error *err)
{
    for (const struct value *item = resources; item; item = item->next) {
        if (item->kind == VALUE_NULL)
            continue;
        int64_t milli = 0, *total = amount_named(totals, item->key);
        const char *problem = parse_quantity_milli(text_or_empty(item), &milli);
        problem = problem ? problem : resource_name_problem(item->key);
        if (!total)
            problem = "is one resource too many; a pod may name 64";
        else if (!problem && __builtin_add_overflow(replace ? 0 : *total, milli, total))
            problem = "makes the pod's total too large; check the unit";
        if (!member_ok(problem, reader->file, item, err))
            return false;
    }
    return true;
}

/* A request in the wrong place, which Kubernetes would refuse; or NULL. */
static const struct value *stray_request(const struct value *container)
{
    const struct value *resources = value_get(container, "resources");
    if (resources && (resources->text || elements_of(resources)))
        return resources;
    for (const struct value *member = members_of(resources); member; member = member->next) {
        bool amounts = same_text(member->key, "requests") || same_text(member->key, "limits");
        if (amounts ? member->text || elements_of(member) : !same_text(member->key, "claims"))
            return member;
    }
    for (const struct value *member = members_of(container); member; member = member->next)
        if (member != resources && text_among(member->key, "resources|resource|requests|limits"))
            return member;
    return NULL;
}

static void remark_on_container(struct pod_reader *reader, const struct pod *pod,
                                const struct value *container)
{
    const struct value *stray = pod->live ? NULL : stray_request(container);
    if (stray)
        remarks_add(&reader->remarks, "Ignored", pod->name,
                    arena_format(&reader->scratch,
                                 "\"%.60s\" is not read; a container's requests and limits are "
                                 "maps under `resources:`",
                                 stray->key));
    for (const struct value *item = pod->live ? NULL : container_resources(reader, container); item;
         item = item->next)
        if (item->kind == VALUE_NULL)
            remarks_add(
                &reader->remarks, "Assumption", pod->name,
                arena_format(&reader->scratch, "%.100s has no value, and is read as 0", item->key));
}

static bool add_container(struct pod_reader *reader, const struct pod *pod,
                          const struct value *container, struct phase *phase, struct error *err)
{
    const struct value *resources = container_resources(reader, container);
    remark_on_container(reader, pod, container);
    return add_totals(reader, resources, false, &phase->totals, err) &&
           add_container_gpus(reader, pod, resources, &phase->gpus, err);
}

/* In millionths of a device. */
static int64_t gpu_size(const struct workload *workload, const struct gpu_parts *parts)
{
    int64_t size = 0;
    for (const struct ps_request *part = parts->items; part < parts->items + parts->count; part++) {
        int64_t each = part->ask == PS_ASK_FRACTION ? part->amount : PS_PPM;
        int32_t slices = 0, gb = 0;
        if (part->ask == PS_ASK_MEMORY)
            each = (int64_t)part->amount * PS_PPM / NOMINAL_DEVICE_MIB;
        if (part->ask == PS_ASK_PROFILE &&
            scan_profile(workload->profiles.items[part->amount], &slices, &gb))
            each = (int64_t)gb * 1024 * PS_PPM / NOMINAL_DEVICE_MIB;
        size += part->gpus * (part->ask != PS_ASK_WHOLE && each >= PS_PPM ? PS_PPM - 1 : each);
    }
    return size;
}

static bool raise_peak(struct pod_reader *reader, const struct pod *pod, struct phase *peak,
                       const struct phase *phase, struct error *err)
{
    for (size_t i = 0; i < phase->totals.count; i++) {
        int64_t *most = amount_named(&peak->totals, phase->totals.items[i].name);
        if (!most)
            return fail_at(err, (struct origin){reader->file, pod->line}, "resources",
                           "the pod names more than %d resources; remove some", MAX_RESOURCES);
        if (*most < phase->totals.items[i].amount_milli)
            *most = phase->totals.items[i].amount_milli;
    }
    if (gpu_size(reader->workload, &phase->gpus) >= gpu_size(reader->workload, &peak->gpus))
        peak->gpus = phase->gpus;
    return true;
}

/* A pod's own limit is its request where neither it nor a container states one. Huge pages cannot
 * be overcommitted, so for them it always is. */
static bool add_pod_limits(struct pod_reader *reader, const struct pod *pod, struct totals *totals,
                           struct error *err)
{
    for (const struct value *limit = members_of(value_at(pod->spec, "resources.limits")); limit;
         limit = limit->next) {
        struct value alone = *limit;
        bool stated = false;
        alone.next = NULL;
        for (size_t i = 0; i < totals->count; i++)
            stated |= same_text(totals->items[i].name, limit->key);
        if ((!stated || starts_with(limit->key, "hugepages-")) &&
            !add_totals(reader, &alone, true, totals, err))
            return false;
    }
    return true;
}

static bool read_peak(struct pod_reader *reader, const struct pod *pod, struct phase *peak,
                      struct error *err)
{
    struct phase steady = {0};
    for (const struct value *init = elements_of(value_get(pod->spec, "initContainers")); init;
         init = init->next) {
        struct phase step = steady;
        if (!add_container(reader, pod, init, &step, err) ||
            !raise_peak(reader, pod, peak, &step, err))
            return false;
        if (same_text(value_text(init, "restartPolicy"), "Always"))
            steady = step;
    }
    for (const struct value *container = elements_of(value_get(pod->spec, "containers")); container;
         container = container->next)
        if (!add_container(reader, pod, container, &steady, err))
            return false;
    return raise_peak(reader, pod, peak, &steady, err) &&
           add_pod_limits(reader, pod, &peak->totals, err) &&
           add_totals(reader, members_of(value_at(pod->spec, "resources.requests")), true,
                      &peak->totals, err) &&
           add_totals(reader, members_of(value_get(pod->spec, "overhead")), false, &peak->totals,
                      err) &&
           add_kai_gpus(reader, pod, &peak->gpus, err);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct ps_resource *)a)->name, ((const struct ps_resource *)b)->name);
}

static void remark_on_resource(struct pod_reader *reader, const struct pod *pod, const char *name,
                               enum resource_role role, const struct pod_needs *needs)
{
    if (role == ROLE_NAMED && seems_an_accelerator(name))
        remarks_add(&reader->remarks, "UnknownResource", pod->name,
                    arena_format(&reader->scratch, UNKNOWN_RESOURCE, name));
    if ((role == ROLE_MEMORY || role == ROLE_MEMORY_PERCENT || role == ROLE_COMPUTE) &&
        resource_meaning(name).role == ROLE_NAMED)
        remarks_add(&reader->remarks, "Assumption", pod->name,
                    arena_format(&reader->scratch,
                                 "%.100s is read as HAMi's resource for a slice's %s", name,
                                 role == ROLE_COMPUTE ? "compute" : "memory"));
    /* Beside a request for devices, the rest of these only repeat it. */
    if (role == ROLE_UNBOOKED && (!needs->request.gpus || same_text(name, "ephemeral-storage")))
        remarks_add(&reader->remarks, "NotModelled", pod->name,
                    arena_format(&reader->scratch, "%.100s is not booked", name));
}

static bool book_totals(struct pod_reader *reader, const struct pod *pod, struct totals *totals,
                        struct pod_needs *needs, struct error *err)
{
    size_t named = 0;
    needs->total_count = totals->count;
    needs->totals =
        arena_duplicate(&reader->scratch, totals->items, totals->count, sizeof totals->items[0]);
    for (size_t i = 0; i < totals->count; i++) {
        struct ps_resource item = totals->items[i];
        enum resource_role role = meaning_in_cluster(&reader->survey, item.name).role;
        int64_t unit = role == ROLE_HOST_MEMORY ? MIB * 1000 : 1;
        int64_t amount = item.amount_milli / unit + (item.amount_milli % unit > 0);

        if ((role == ROLE_CPU || role == ROLE_HOST_MEMORY) && amount >= INT32_MAX)
            return fail_at(
                err, (struct origin){reader->file, pod->line}, item.name,
                "the pod asks for more than the limit of 2,147,483 cores or 2 PiB; check the unit");
        if (role == ROLE_CPU)
            needs->request.cpu_milli = (int32_t)amount;
        else if (role == ROLE_HOST_MEMORY)
            needs->request.memory_mib = (int32_t)amount;
        else if (role == ROLE_NAMED && amount > 0)
            totals->items[named++] = item;
        if (amount > 0)
            remark_on_resource(reader, pod, item.name, role, needs);
    }
    qsort(totals->items, named, sizeof totals->items[0], by_name);
    needs->extra.resources =
        arena_duplicate(&reader->scratch, totals->items, named, sizeof totals->items[0]);
    needs->extra.resource_count = named;
    return true;
}

/* Claims are held for the pod's whole life, so they add to its peak. */
static bool read_claims(struct pod_reader *reader, const struct pod *pod, struct phase *peak,
                        struct claimed *claimed, struct error *err)
{
    if (!add_claims(reader, pod, &peak->gpus, claimed, err))
        return false;
    for (size_t i = 0; i < claimed->resource_count; i++) {
        int64_t *total = amount_named(&peak->totals, claimed->resources[i].name);
        if (!total)
            return fail_at(err, (struct origin){reader->file, pod->line}, "resourceClaims",
                           "the pod names more than %d resources; remove some", MAX_RESOURCES);
        *total += MIN(claimed->resources[i].amount_milli, INT64_MAX - *total);
    }
    return true;
}

bool read_demand(struct pod_reader *reader, const struct pod *pod, struct pod_needs *needs,
                 struct error *err)
{
    struct phase peak = {0};
    struct claimed claimed = {0};
    if (!read_peak(reader, pod, &peak, err) || !read_claims(reader, pod, &peak, &claimed, err))
        return false;

    struct gpu_parts *gpus = &peak.gpus;
    uint8_t hints = gpus->count ? hami_policies(reader, pod) : 0;
    for (size_t i = 0; i < gpus->count; i++)
        gpus->items[i].flags |= hints;
    *needs = (struct pod_needs){.request = gpus->items[0],
                                .vendor = gpus->vendor,
                                .models = claimed.models,
                                .node = claimed.node,
                                .shares_claims = claimed.shares_claims,
                                .devices = claimed.devices};
    needs->device_rules = join_requirements(&reader->scratch, name_requirement(reader, pod, gpus),
                                            claimed.device_rules);
    if (gpus->count > 1) {
        needs->extra.part_count = gpus->count - 1;
        needs->extra.parts = arena_duplicate(&reader->scratch, gpus->items + 1, gpus->count - 1,
                                             sizeof gpus->items[0]);
    }
    return book_totals(reader, pod, &peak.totals, needs, err);
}
