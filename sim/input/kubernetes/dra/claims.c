#include "input/kubernetes/dra/claims.h"

#include "input/kubernetes/dra/plan.h"
#include "model/pods/recorded_devices.h"

struct claim_reader {
    const struct dra_objects
        *sources[4]; /* this file's, --running's and the cluster's; then NULL */
    const struct dra_inventory *published; /* NULL if there are no slices */
    struct dra_inventory assumed;
    struct keys device_names; /* "DRIVER/POOL/NAME" of the published devices */
    size_t *named_devices;
    struct keys taken; /* claims that a pod of this file has */
    struct keys specs; /* of all of a pod's claims, as text */
    struct claim_plan *plans;
    size_t plan_count, plan_capacity;
    struct arena arena;
};

/* The claims that one pod is the first to take. */
struct pod_claims {
    const struct dra_object *items[MAX_WANTS];
    size_t count;
};

struct claim_reader *claim_reader_new(const struct pod_reader *reader, struct dra_objects *objects)
{
    struct claim_reader *claims = allocate(1, sizeof *claims);
    const struct dra_inventory *dra =
        reader->options->cluster ? reader->options->cluster->dra : NULL;
    size_t count = 0;
    claims->sources[count++] = objects;
    if (reader->options->running_claims)
        claims->sources[count++] = reader->options->running_claims;
    if (dra)
        claims->sources[count] = &dra->objects;
    claims->published = dra && dra->count ? dra : NULL;
    return claims;
}

void claim_reader_finish(struct pod_reader *reader)
{
    struct claim_reader *claims = reader->claims;
    const struct dra_objects *own = claims->sources[0];
    for (size_t i = 0; reader->options->running && i < own->count; i++) {
        const struct dra_object *claim = &own->items[i];
        if (claim->holder || !value_at(claim->status, "allocation.devices.results"))
            continue;
        notices_add(&reader->workload->notices, "NotModelled",
                    "%s: claims that are allocated to no running pod, such as %.200s, hold "
                    "nothing here",
                    base_name(reader->file), strchr(claim->key, '/') + 1);
        break;
    }
    keys_release(&claims->device_names);
    keys_release(&claims->taken);
    keys_release(&claims->specs);
    arena_release(&claims->arena);
    FREE_ALL(claims->named_devices, claims->plans, claims);
    reader->claims = NULL;
}

static struct dra_object *find_object(const struct claim_reader *claims, const char *kind,
                                      const char *space, const char *name)
{
    struct dra_object *found = NULL;
    for (const struct dra_objects *const *source = claims->sources; name && *source && !found;
         source++)
        found = dra_objects_find(*source, kind, space, name);
    return found;
}

static const struct value *claim_status(const struct pod *pod, const char *name)
{
    const struct value *status = elements_of(value_get(pod->status, "resourceClaimStatuses"));
    while (status && !same_text(value_text(status, "name"), name))
        status = status->next;
    return status;
}

static bool is_running(const struct pod_reader *reader, const struct pod *pod)
{
    return reader->options->running && *text_or_empty(value_get(pod->spec, "nodeName"));
}

/* Does the pod get the claim's devices, rather than share those of another? */
static bool take_claim(struct pod_reader *reader, const struct pod *pod, const char *space,
                       struct dra_object *claim, struct claimed *claimed)
{
    const struct dra_object *held = dra_objects_find(
        reader->options->running_claims, "ResourceClaim", space, strrchr(claim->key, '/') + 1);
    held = held && held->holder ? held : claim;
    if (held->holder && !same_text(held->holder, pod->name)) {
        if (!is_running(reader, pod))
            claimed->node = held->holder_node;
        return false;
    }
    size_t before = reader->claims->taken.count;
    if (keys_add_text(&reader->claims->taken, claim->key) < before && !is_running(reader, pod)) {
        remarks_add(&reader->remarks, "NotModelled", pod->name,
                    "it shares a claim whose devices are booked for the first pod that names it, "
                    "and is not tied to that pod's node");
        return false;
    }
    if (is_running(reader, pod)) {
        claim->holder = arena_text(&reader->workload->arena, pod->name);
        claim->holder_node =
            arena_text(&reader->workload->arena, value_text(pod->spec, "nodeName"));
    }
    claimed->shares_claims = true;
    return true;
}

/* The claim that the pod names or that was made for it, else its template; or NULL. */
static const struct dra_object *resolve(struct pod_reader *reader, const struct pod *pod,
                                        const struct value *entry, struct claimed *claimed)
{
    const char *space = value_text(pod->owner ? pod->owner : pod->metadata, "namespace");
    const struct value *status = claim_status(pod, value_text(entry, "name"));
    const char *name = value_text(status ? status : entry, "resourceClaimName");
    const char *template = value_text(entry, "resourceClaimTemplateName");
    struct dra_object *claim = find_object(reader->claims, "ResourceClaim", space, name);

    if (status && !name)
        return NULL; /* the control plane found that none is needed */
    if (claim)
        return take_claim(reader, pod, space, claim, claimed) ? claim : NULL;
    claim = find_object(reader->claims, "ResourceClaimTemplate", space, template);
    if (!claim)
        remarks_add(&reader->remarks, "NotModelled", pod->name,
                    "the objects that its resourceClaims name are missing, so their devices are "
                    "not counted; give the output of kubectl get "
                    "pods,resourceclaims,resourceclaimtemplates -A");
    return claim;
}

static void describe(const struct value *value, struct buffer *text)
{
    for (; value; value = value->next) {
        buffer_format(text, "%s:%zu:%s(", value->key ? value->key : "",
                      strlen(text_or_empty(value)), text_or_empty(value));
        if (!same_text(value->key, "config"))
            describe(value->first, text);
        buffer_add(text, ")");
    }
}

/* A table that `inspect` wrote has no slices, but still says which devices were published. */
static bool offers_claims(const struct gpu_survey *survey)
{
    for (size_t i = 0; i < survey->offer_count; i++)
        if (is_among_names(CLAIMED_AS, survey->offers[i].names))
            return true;
    return false;
}

static bool make_plan(struct pod_reader *reader, const struct pod *pod,
                      const struct pod_claims *own, const struct dra_inventory *inventory,
                      struct claim_plan *plan, struct error *err)
{
    struct planner planner = {.reader = reader,
                              .inventory = inventory,
                              .sources = reader->claims->sources,
                              .arena = &reader->claims->arena,
                              .plan = plan};
    for (size_t i = 0; i < own->count; i++)
        if (!add_wants(&planner, own->items[i], err))
            return false;
    if (!finish_plan(&planner))
        return fail_at(err, (struct origin){reader->file, pod->line}, "resourceClaims",
                       "the claims pass the limit of 17 partial GPU requests in a pod; split it");
    if (!inventory->assumed || offers_claims(&reader->survey))
        plan->parts.names = CLAIMED_AS;
    if (inventory->assumed && plan->parts.count)
        plan_remark(&planner, "Assumption",
                    "there are no ResourceSlices, so its claims may take any GPU of the "
                    "type, profile and memory that they select");
    if (plan->unmatched)
        plan_remark(&planner, "ResourceNotOffered", "no node has the devices that it claims");
    return true;
}

static const struct dra_inventory *assumed(struct pod_reader *reader)
{
    struct claim_reader *claims = reader->claims;
    if (!claims->assumed.devices)
        claims->assumed = assumed_inventory(reader->options->catalogue, &claims->arena);
    return &claims->assumed;
}

/* A claim that nothing serves is still demand, whose size the catalogue may know. If it also
 * knows the models that would serve, the claim fits on those of a new node, which name no resource.
 */
static bool make_unservable(struct pod_reader *reader, const struct pod *pod,
                            const struct pod_claims *own, struct claim_plan *plan,
                            struct error *err)
{
    struct claim_plan guess = {0};
    if (!make_plan(reader, pod, own, assumed(reader), &guess, err))
        return false;
    plan->parts = guess.parts;
    plan->parts.names = NULL;
    if (guess.unmatched && !guess.parts.count)
        gpu_parts_add(&plan->parts, (struct ps_request){0}, 1);
    bool served = guess.parts.count && !guess.unmatched && !guess.unsure && !plan->unsure;
    plan->models = served ? guess.models : NULL;
    plan->device_rules = plan->parts.count ? UNPUBLISHED_DEVICE : NULL;
    if (served)
        plan->device_rules =
            join_requirements(&reader->claims->arena, guess.device_rules, NEW_DEVICE);
    plan->resources[0] = (struct ps_resource){"unpublished-device", 1000};
    plan->resource_count = !plan->parts.count;
    return true;
}

static const struct claim_plan *plan_of(struct pod_reader *reader, const struct pod *pod,
                                        const struct pod_claims *own, struct error *err)
{
    struct claim_reader *claims = reader->claims;
    SCOPED(buffer) key = {0};
    for (size_t i = 0; i < own->count; i++) {
        describe(members_of(value_get(own->items[i]->spec, "devices")), &key);
        buffer_add(&key, ";");
    }
    uint32_t known = keys_find_text(&claims->specs, buffer_text(&key));
    if (known != KEY_NONE)
        return &claims->plans[known];
    struct claim_plan plan = {0};
    if (!make_plan(reader, pod, own, claims->published ? claims->published : assumed(reader), &plan,
                   err) ||
        (plan.unmatched && !make_unservable(reader, pod, own, &plan, err)))
        return NULL;
    keys_add_text(&claims->specs, buffer_text(&key));
    APPEND(claims->plans, claims->plan_count, claims->plan_capacity, plan);
    return &claims->plans[claims->plan_count - 1];
}

static const struct dra_device *device_of_result(struct pod_reader *reader,
                                                 const struct value *result)
{
    struct claim_reader *claims = reader->claims;
    const struct dra_inventory *inventory = claims->published;
    SCOPED(buffer) name = {0};
    if (!claims->named_devices) {
        claims->named_devices = allocate(inventory->count, sizeof *claims->named_devices);
        for (size_t i = 0; i < inventory->count; i++, buffer_clear(&name)) {
            const struct dra_device *device = &inventory->devices[i];
            buffer_format(&name, "%s/%s/%s", device->facts.driver, device->pool, device->name);
            claims->named_devices[keys_add_text(&claims->device_names, name.text)] = i;
        }
    }
    buffer_format(&name, "%s/%s/%s", text_or_empty(value_get(result, "driver")),
                  text_or_empty(value_get(result, "pool")),
                  text_or_empty(value_get(result, "device")));
    uint32_t number = keys_find_text(&claims->device_names, name.text);
    return number == KEY_NONE ? NULL : &inventory->devices[claims->named_devices[number]];
}

/* What a running pod holds: exact parts, and where each is. */
struct allocation {
    struct gpu_parts parts;
    struct buffer sites;
    struct ps_resource resources[MAX_WANTS];
    size_t resource_count;
    struct ps_request usual; /* the first part that its claims ask for */
    bool together;           /* its claims tie devices to one card */
    bool lost;               /* some claim records no devices, or too many */
    int16_t last_card;
};

/* A device that is no longer published stands for none of the node's others. */
static void add_allocated(struct pod_reader *reader, const struct dra_device *device,
                          struct allocation *held)
{
    static const struct dra_device gone = {.card = PS_DEVICE_GONE, .start = -1};
    struct gpu_parts *parts = &held->parts;
    struct ps_request piece = {.gpus = 1};
    if (!device) {
        piece.ask = held->usual.ask;
        piece.amount = held->usual.amount;
        device = &gone;
    } else if (device->form == DRA_INSTANCE) {
        piece.ask = PS_ASK_PROFILE;
        piece.amount = (int32_t)keys_add_text(&reader->workload->profiles,
                                              exact_profile_name(reader, device->profile));
    } else if (device->form == DRA_PARTITION || device->counter_set) {
        piece.flags = PS_MODE_SHARED | PS_UNITS;
    }
    if (held->together && parts->count && device->card == held->last_card)
        piece.flags |= PS_SAME_DEVICE;
    struct ps_request *last = parts->count ? &parts->items[parts->count - 1] : NULL;
    if (last && piece.ask == PS_ASK_WHOLE && last->ask == PS_ASK_WHOLE &&
        last->flags == piece.flags && !held->together)
        last->gpus++;
    else if (parts->count < COUNT_OF(parts->items))
        parts->items[parts->count++] = piece;
    else
        held->lost = true;
    parts->vendor = device->vendor ? device->vendor : parts->vendor;
    held->last_card = device->card;
    recorded_devices_add(&held->sites, (struct ps_site){device->card, device->start});
}

static void read_results(struct pod_reader *reader, const struct dra_object *claim,
                         struct allocation *held)
{
    const struct value *result = elements_of(value_at(claim->status, "allocation.devices.results"));
    held->lost |= !result;
    for (size_t count = 0; result && !held->lost; result = result->next) {
        const struct dra_device *device = device_of_result(reader, result);
        if (is_true(value_text(result, "adminAccess")))
            continue;
        device = device && (device->card >= 0 || device->resource) ? device : NULL;
        if (!device && !starts_with(text_or_empty(value_get(result, "driver")), "gpu."))
            continue;
        if (++count > MAX_CLAIM_DEVICES || held->resource_count == MAX_WANTS)
            held->lost = true;
        else if (device && device->resource)
            held->resources[held->resource_count++] = (struct ps_resource){device->resource, 1000};
        else
            add_allocated(reader, device, held);
    }
}

/* False, with nothing changed, unless every claim records its devices. */
static bool use_allocation(struct pod_reader *reader, const struct pod_claims *own,
                           struct gpu_parts *parts, struct claimed *claimed)
{
    struct allocation held = {.parts = {.names = CLAIMED_AS, .vendor = parts->vendor},
                              .usual = parts->items[0]};
    for (size_t i = 1; i < parts->count; i++)
        held.together |= (parts->items[i].flags & PS_SAME_DEVICE) != 0;
    for (size_t i = 0; i < own->count; i++)
        read_results(reader, own->items[i], &held);
    if (!held.lost) {
        *parts = held.parts;
        claimed->devices = arena_text(&reader->scratch, held.sites.text);
        claimed->resources = arena_duplicate(&reader->scratch, held.resources, held.resource_count,
                                             sizeof *held.resources);
        claimed->resource_count = held.resource_count;
    }
    buffer_release(&held.sites);
    return !held.lost;
}

/* The claims' parts go first, as the recorded devices are theirs. */
static bool join_parts(struct pod_reader *reader, struct gpu_parts *parts, struct gpu_parts claimed)
{
    if (claimed.count == 0)
        return true;
    for (size_t i = 0; i < parts->count; i++) {
        if (claimed.count == COUNT_OF(claimed.items))
            return false;
        claimed.items[claimed.count++] = parts->items[i];
    }
    if (parts->names && claimed.names)
        claimed.names =
            arena_format(&reader->scratch, "%s" NAME_SEPARATOR "%s", claimed.names, parts->names);
    *parts = claimed;
    return true;
}

bool add_claims(struct pod_reader *reader, const struct pod *pod, struct gpu_parts *parts,
                struct claimed *claimed, struct error *err)
{
    struct pod_claims own = {0};
    struct origin origin = {reader->file, pod->line};
    for (const struct value *entry = elements_of(value_get(pod->spec, "resourceClaims")); entry;
         entry = entry->next) {
        if (own.count == COUNT_OF(own.items))
            return fail_at(err, origin, "resourceClaims", "a pod may have %d claims; use fewer",
                           MAX_WANTS);
        own.items[own.count] = resolve(reader, pod, entry, claimed);
        own.count += own.items[own.count] != NULL;
    }
    if (own.count == 0)
        return true;
    const struct claim_plan *plan = plan_of(reader, pod, &own, err);
    if (!plan)
        return false;

    struct gpu_parts from_claims = plan->parts;
    bool in_place = is_running(reader, pod) && reader->claims->published;
    claimed->resources = plan->resources;
    claimed->resource_count = plan->resource_count;
    bool recorded = in_place && use_allocation(reader, &own, &from_claims, claimed);
    if (in_place && !recorded)
        remarks_add(&reader->remarks, "Assumption", pod->name,
                    "its claims record no allocation, so the policy picks its devices");
    if (recorded && plan->sizes_differ)
        remarks_add(&reader->remarks, "NotModelled", pod->name, MOVES_AS_IT_IS);
    for (size_t i = 0; !recorded && i < plan->remark_count; i++)
        remarks_add(&reader->remarks, plan->remarks[i].code, pod->name, plan->remarks[i].text);
    claimed->models = plan->models;
    claimed->device_rules = plan->device_rules;
    return join_parts(reader, parts, from_claims) ||
           fail_at(err, origin, "resourceClaims",
                   "the claims pass the limit of 17 partial GPU requests in a pod; split it");
}
