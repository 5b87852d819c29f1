/* Which devices each request of a claim selects, by the rules of Kubernetes' structured allocator.
 */
#include "input/kubernetes/dra/plan.h"

#include "input/values/units.h"

#define SELECTS(driver, type)                                                                      \
    "device.driver == '" driver "' && device.attributes['" driver "'].type == '" type "'"

/* What the drivers install, for a dump that lists no classes. */
static const struct {
    const char *name, *expression;
} usual_classes[] = {{"gpu.nvidia.com", SELECTS("gpu.nvidia.com", "gpu")},
                     {"mig.nvidia.com", SELECTS("gpu.nvidia.com", "mig")},
                     {"gpu.amd.com", "device.driver == 'gpu.amd.com'"}};

void plan_remark(struct planner *planner, const char *code, const char *text)
{
    struct claim_plan *plan = planner->plan;
    for (size_t i = 0; i < plan->remark_count; i++)
        if (same_text(plan->remarks[i].text, text))
            return;
    if (plan->remark_count < MAX_PLAN_REMARKS) {
        plan->remarks[plan->remark_count].code = code;
        plan->remarks[plan->remark_count++].text = text;
    }
}

static const char *on_one_line(const char *expression, struct arena *arena)
{
    SCOPED(buffer) line = {0};
    while (*(expression += strspn(expression, " \t\r\n")) && line.length <= 300) {
        size_t word = strcspn(expression, " \t\r\n");
        buffer_format(&line, "%s%.*s", line.length ? " " : "", (int)MIN(word, 300), expression);
        expression += word;
    }
    return arena_format(arena, "%.300s%s", buffer_text(&line), line.length > 300 ? "..." : "");
}

static bool apply_expression(struct planner *planner, const char *expression, struct origin origin,
                             bool *matches, struct error *err)
{
    const struct dra_inventory *inventory = planner->inventory;
    const char *problem = NULL, *failure = NULL;
    struct cel_program *program = cel_compile(expression, planner->arena, &problem);
    if (!program)
        return fail_at(err, origin, "expression",
                       "\"%s\" %s; use the forms in docs/reference/dra.md",
                       on_one_line(expression, planner->arena), problem);
    planner->reads_hardware |= cel_reads_hardware(program);
    for (size_t i = 0; i < inventory->count; i++) {
        if (!matches[i])
            continue;
        struct cel_value verdict = cel_evaluate(program, &inventory->devices[i].facts);
        failure = verdict.type == CEL_ERROR ? verdict.text : failure;
        matches[i] = verdict.type == CEL_ERROR ? inventory->assumed : verdict.number != 0;
    }
    cel_free(program);
    planner->plan->unsure |= failure != NULL;
    if (failure && inventory->assumed)
        plan_remark(planner, "Assumption",
                    arena_format(planner->arena,
                                 "with no ResourceSlices to tell, \"%s\" is taken to hold",
                                 on_one_line(expression, planner->arena)));
    else if (failure)
        plan_remark(
            planner, "SelectorFails",
            arena_format(planner->arena,
                         "\"%s\" fails on some devices, as %s. They are passed over here, but "
                         "Kubernetes leaves a pod pending once it meets one",
                         on_one_line(expression, planner->arena), failure));
    return true;
}

static bool apply_selectors(struct planner *planner, const struct value *holder, const char *file,
                            bool *matches, struct error *err)
{
    for (const struct value *selector = elements_of(value_get(holder, "selectors")); selector;
         selector = selector->next) {
        const struct value *expression = value_at(selector, "cel.expression");
        struct origin origin = {file, expression ? expression->line : selector->line};
        if (!apply_expression(planner, text_or_empty(expression), origin, matches, err))
            return false;
    }
    return true;
}

static bool any_match(const struct planner *planner, const bool *matches)
{
    return planner->inventory->count && memchr(matches, true, planner->inventory->count);
}

/* `known` is false where the dump cannot tell what the class is, or it is none of GPUs and there
 * are no slices. */
static bool apply_class(struct planner *planner, const char *name, bool *matches, bool *known,
                        struct error *err)
{
    bool listed = false;
    *known = true;
    for (const struct dra_objects *const *source = planner->sources; *source; source++) {
        const struct dra_object *class = dra_objects_find(*source, "DeviceClass", NULL, name);
        listed |= (*source)->has_classes && *source == &planner->inventory->objects;
        if (!class)
            continue;
        bool ok = apply_selectors(planner, class->spec, class->file, matches, err);
        *known = !planner->inventory->assumed || any_match(planner, matches);
        return ok;
    }
    for (size_t i = 0; !listed && i < COUNT_OF(usual_classes); i++)
        if (same_text(name, usual_classes[i].name))
            return apply_expression(planner, usual_classes[i].expression, (struct origin){0},
                                    matches, err);
    memset(matches, 0, planner->inventory->count);
    *known = listed;
    planner->plan->unsure = true;
    if (listed)
        plan_remark(
            planner, "ResourceNotOffered",
            arena_format(planner->arena, "the cluster has no DeviceClass \"%.100s\"", name));
    return true;
}

static bool tolerates(const struct value *toleration, const struct value *taint)
{
    const char *key = text_or_empty(value_get(toleration, "key"));
    const char *effect = text_or_empty(value_get(toleration, "effect"));
    return (!*key || same_text(key, value_text(taint, "key"))) &&
           (!*effect || same_text(effect, value_text(taint, "effect"))) &&
           (same_text(value_text(toleration, "operator"), "Exists") ||
            same_text(text_or_empty(value_get(toleration, "value")),
                      text_or_empty(value_get(taint, "value"))));
}

static bool is_usable(const struct dra_device *device, const struct value *request)
{
    for (const struct value *taint = elements_of(device->taints); taint; taint = taint->next) {
        const char *effect = value_text(taint, "effect");
        const struct value *toleration = elements_of(value_get(request, "tolerations"));
        while (toleration && !tolerates(toleration, taint))
            toleration = toleration->next;
        if (!toleration && (same_text(effect, "NoSchedule") || same_text(effect, "NoExecute")))
            return false;
    }
    return device->card >= 0 || device->form == DRA_OTHER;
}

/* Under allocationMode All the count is the node's. One request has one count, so the first node
 * that has a match sets it, and nodes with another are passed over. */
static int64_t count_all(struct planner *planner, bool *matches)
{
    const struct dra_inventory *inventory = planner->inventory;
    size_t chosen = 0;
    bool differ = false;
    for (size_t first = 0, end = 0; first < inventory->count; first = end) {
        size_t count = 0;
        for (; end < inventory->count &&
               inventory->devices[end].node == inventory->devices[first].node;
             end++)
            count += matches[end];
        chosen = chosen ? chosen : count;
        differ |= count && count != chosen;
        if (count != chosen && !inventory->assumed)
            memset(matches + first, 0, end - first);
    }
    if (inventory->assumed)
        plan_remark(planner, "Assumption",
                    "with no ResourceSlices to count, allocationMode All is 1 device");
    else if (differ)
        plan_remark(planner, "NotModelled",
                    arena_format(planner->arena,
                                 "under allocationMode All it is tried only on nodes with %zu such "
                                 "devices",
                                 chosen));
    return inventory->assumed || !chosen ? 1 : (int64_t)chosen;
}

/* A request or a subrequest. Its count is 0 if it takes no device. */
static bool read_want(struct planner *planner, const struct value *request, const char *file,
                      struct want *want, struct error *err)
{
    const struct dra_inventory *inventory = planner->inventory;
    const struct value *count = value_get(request, "count");
    bool known = true;
    *want = (struct want){
        .class = text_or_empty(value_get(request, "deviceClassName")),
        .count = 1,
        .matches = arena_allocate(&planner->reader->scratch, inventory->count + 1, sizeof(bool))};

    if (!*want->class)
        return fail_at(err, (struct origin){file, request->line}, "deviceClassName",
                       "a request names no class; give one, such as gpu.nvidia.com");
    if (count &&
        (parse_count(text_or_empty(count), MAX_CLAIM_DEVICES, &want->count) || !want->count))
        return member_ok("is no count of a claim's devices; use 1 to 32", file, count, err);
    for (size_t i = 0; i < inventory->count; i++)
        want->matches[i] = is_usable(&inventory->devices[i], request);
    if (!apply_class(planner, want->class, want->matches, &known, err) ||
        !apply_selectors(planner, request, file, want->matches, err))
        return false;
    if (same_text(value_text(request, "allocationMode"), "All"))
        want->count = count_all(planner, want->matches);
    if (value_get(request, "capacity"))
        plan_remark(planner, "NotModelled",
                    "a request's `capacity` is ignored, so it takes all of a device");
    if (!known)
        plan_remark(planner, "NotModelled",
                    arena_format(planner->arena,
                                 "devices of class \"%.100s\" are not counted; give --cluster the "
                                 "output of kubectl get nodes,resourceslices,deviceclasses",
                                 want->class));
    planner->plan->unsure |= !known;
    if (!known || is_true(value_text(request, "adminAccess")))
        want->count = 0;
    return true;
}

static unsigned forms_of(const struct planner *planner, const bool *matches)
{
    unsigned forms = 0;
    for (size_t i = 0; i < planner->inventory->count; i++)
        forms |= (unsigned)matches[i] << planner->inventory->devices[i].form;
    return forms;
}

/* Alternatives for one device of the same form are one request, which any of them meets. */
static bool read_alternatives(struct planner *planner, const struct value *option, const char *file,
                              struct want *want, struct error *err)
{
    bool ok = read_want(planner, option, file, want, err);
    for (option = option->next; ok && option; option = option->next) {
        struct want other;
        ok = read_want(planner, option, file, &other, err);
        if (!ok || !any_match(planner, other.matches))
            continue;
        if (!any_match(planner, want->matches)) {
            *want = other;
        } else if (other.count == 1 && want->count == 1 &&
                   forms_of(planner, other.matches) == forms_of(planner, want->matches)) {
            for (size_t i = 0; i < planner->inventory->count; i++)
                want->matches[i] |= other.matches[i];
            plan_remark(
                planner, "NotModelled",
                "it takes any alternative of firstAvailable, not the first that a node has");
        } else {
            plan_remark(planner, "NotModelled",
                        "alternatives of firstAvailable with another count or kind of device are "
                        "not tried");
        }
    }
    return ok;
}

static bool constrains(const struct value *constraint, const struct want *want)
{
    const struct value *name = elements_of(value_get(constraint, "requests"));
    if (!name)
        return true;
    for (; name; name = name->next) {
        const char *rest = after_prefix(text_or_empty(name), want->name);
        if (rest && (!*rest || *rest == '/'))
            return true;
    }
    return false;
}

/* How an attribute's values fall on the devices that the constrained requests select. */
struct attribute_pattern {
    bool one_on_a_node;    /* no node has two values */
    bool names_the_card;   /* two devices agree exactly when they are of one card */
    bool names_the_device; /* no two agree */
};

static struct attribute_pattern pattern_of(const struct dra_inventory *inventory,
                                           const struct cel_value *values)
{
    struct attribute_pattern pattern = {true, true, true};
    const struct dra_device *devices = inventory->devices;
    for (size_t a = 0; a < inventory->count; a++) {
        for (size_t b = a + 1; values[a].type != CEL_ERROR && b < inventory->count &&
                               devices[b].node == devices[a].node;
             b++) {
            if (values[b].type == CEL_ERROR)
                continue;
            bool equal = cel_equal(values[a], values[b]);
            pattern.one_on_a_node &= equal;
            pattern.names_the_device &= !equal;
            pattern.names_the_card &=
                devices[a].card >= 0 && equal == (devices[a].card == devices[b].card);
        }
    }
    return pattern;
}

/* A device that lacks the attribute is no match. */
static struct attribute_pattern narrow_to_attribute(struct planner *planner, const char *attribute,
                                                    struct want *const *wants, size_t count)
{
    const struct dra_inventory *inventory = planner->inventory;
    size_t domain_length = strcspn(attribute, "/");
    const char *domain = arena_text_n(&planner->reader->scratch, attribute, domain_length);
    const char *name = attribute + domain_length + (attribute[domain_length] == '/');
    if (inventory->assumed)
        return (struct attribute_pattern){.names_the_card = same_text(name, "parentUUID") ||
                                                            same_text(name, "deviceID")};
    FREED struct cel_value *values = allocate(inventory->count + 1, sizeof *values);
    for (size_t w = 0; w < count; w++) {
        for (size_t i = 0; i < inventory->count; i++) {
            if (!wants[w]->matches[i])
                continue;
            values[i] = cel_field_of(&inventory->devices[i].facts, false, domain, name);
            wants[w]->matches[i] = values[i].type != CEL_ERROR;
        }
    }
    return pattern_of(inventory, values);
}

static void apply_constraint(struct planner *planner, const struct value *constraint, size_t first)
{
    const char *matching = value_text(constraint, "matchAttribute");
    const char *attribute =
        matching ? matching : text_or_empty(value_get(constraint, "distinctAttribute"));
    struct want *wants[MAX_WANTS];
    size_t count = 0;
    int64_t devices = 0;
    bool unbound = true;
    for (size_t w = first; w < planner->want_count; w++) {
        if (!constrains(constraint, &planner->wants[w]))
            continue;
        wants[count++] = &planner->wants[w];
        devices += planner->wants[w].count;
        unbound &= !planner->wants[w].together && !planner->wants[w].apart;
    }
    struct attribute_pattern pattern = narrow_to_attribute(planner, attribute, wants, count);
    if (devices < 2 || (matching ? pattern.one_on_a_node : pattern.names_the_device))
        return;
    if (!pattern.names_the_card || !unbound) {
        plan_remark(planner, "NotModelled",
                    arena_format(planner->arena, "the constraint on %.100s is ignored", attribute));
        return;
    }
    for (size_t w = 0; w < count; w++)
        *(matching ? &wants[w]->together : &wants[w]->apart) =
            (uint32_t)(wants[0] - planner->wants) + 1;
}

bool add_wants(struct planner *planner, const struct dra_object *claim, struct error *err)
{
    size_t first = planner->want_count;
    if (!value_get(claim->spec, "devices"))
        plan_remark(planner, "NotModelled",
                    "a claim with no `devices`, as before Kubernetes 1.31, takes nothing here");
    for (const struct value *request = elements_of(value_at(claim->spec, "devices.requests"));
         request; request = request->next) {
        const struct value *options = elements_of(value_get(request, "firstAvailable"));
        const struct value *exactly = value_get(request, "exactly");
        if (planner->want_count == MAX_WANTS)
            return fail_at(err, (struct origin){claim->file, request->line}, "requests",
                           "a pod's claims may have %d requests; use fewer", MAX_WANTS);
        struct want *want = &planner->wants[planner->want_count];
        if (!(options ? read_alternatives(planner, options, claim->file, want, err)
                      : read_want(planner, exactly ? exactly : request, claim->file, want, err)))
            return false;
        want->name = text_or_empty(value_get(request, "name"));
        planner->want_count += want->count > 0;
    }
    for (const struct value *constraint = elements_of(value_at(claim->spec, "devices.constraints"));
         constraint; constraint = constraint->next)
        apply_constraint(planner, constraint, first);
    for (size_t w = first; w < planner->want_count; w++)
        planner->wants[w].forms = forms_of(planner, planner->wants[w].matches);
    return true;
}
