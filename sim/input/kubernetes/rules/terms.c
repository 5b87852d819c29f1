#include "input/kubernetes/rules/terms.h"

#include "input/kubernetes/rules/selectors.h"
#include "input/values/units.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"
#define ANY_ADDRESS "0.0.0.0"

struct terms_reading {
    struct pod_reader *reader;
    const struct pod *pod;
    const char *space;
    struct ps_term *terms;
    const char **sets;
    size_t count, capacity, set_count, set_capacity;
    struct buffer text;
};

static void add_term(struct terms_reading *reading, struct ps_term term, const char *set)
{
    APPEND(reading->terms, reading->count, reading->capacity, term);
    APPEND(reading->sets, reading->set_count, reading->set_capacity, set);
}

static void pass_over(struct terms_reading *reading, const char *what)
{
    remarks_add(&reading->reader->remarks, "Ignored", reading->pod->name,
                arena_format(&reading->reader->scratch,
                             "a term of %s is ignored, as Kubernetes would refuse it; check its "
                             "topologyKey, selectors and numbers",
                             what));
}

static bool is_given(const struct value *value)
{
    return value && value->kind != VALUE_NULL;
}

/* A node is its own host, whether or not it has the label. */
static bool read_topology_key(const struct value *spec, struct ps_term *term)
{
    const char *key = text_or_empty(value_get(spec, "topologyKey"));
    term->topology_key = same_text(key, HOSTNAME_KEY) ? NULL : key;
    return *key && !strpbrk(key, "|,=!<> \n");
}

static bool read_number(const struct value *member, int64_t most, int32_t *number)
{
    int64_t value = 0;
    if (parse_count(text_or_empty(member), most, &value) || value == 0)
        return false;
    *number = (int32_t)value;
    return true;
}

/* A listed key that the pod lacks is passed over. */
static bool write_own_values(struct terms_reading *reading, const struct value *keys,
                             const char *sign)
{
    const struct value *labels = value_get(reading->pod->metadata, "labels");
    for (const struct value *key = elements_of(keys); key; key = key->next) {
        const struct value *own = value_get(labels, text_or_empty(key));
        if (own && !write_requirement(&reading->text, own->key, sign, text_or_empty(own)))
            return false;
    }
    return true;
}

/* Writes the first two lines of a description. */
static bool write_pods(struct terms_reading *reading, const struct value *spec)
{
    const struct value *selector = value_get(spec, "labelSelector");
    const struct value *anchor = members_of(value_get(selector, "matchLabels"));
    struct buffer *text = &reading->text;
    buffer_clear(text);
    if (!is_given(selector)) {
        buffer_add(text, NO_PODS);
        return true;
    }
    while (anchor && anchor->next)
        anchor = anchor->next;
    if (anchor && !write_requirement(text, anchor->key, "=", text_or_empty(anchor)))
        return false;
    buffer_add(text, "\n");
    return write_label_selector(text, selector) &&
           write_own_values(reading, value_get(spec, "matchLabelKeys"), "=") &&
           write_own_values(reading, value_get(spec, "mismatchLabelKeys"), "!=");
}

/* The listed namespaces and the selected ones; with neither, the pod's own. */
static bool write_spaces(struct terms_reading *reading, const struct value *spec)
{
    const struct value *listed = elements_of(value_get(spec, "namespaces"));
    const struct value *selector = value_get(spec, "namespaceSelector");
    SCOPED(buffer) selected = {0};
    if (is_given(selector) && !write_label_selector(&selected, selector))
        return false;
    if (is_given(selector) && !selected.length)
        return true;
    reading->reader->selects_namespaces |=
        selected.length &&
        (!starts_with(selected.text, NAMESPACE_NAME_KEY) || strchr(selected.text, '|'));
    buffer_format(&reading->text, "\n%c%s", OF_NAMESPACE, buffer_text(&selected));
    if (!listed && !is_given(selector))
        return write_requirement(&reading->text, "metadata.name", "=", reading->space);
    for (bool first = !selected.length; listed; listed = listed->next, first = false) {
        buffer_add(&reading->text, first ? "" : "||");
        if (!write_requirement(&reading->text, "metadata.name", "=", text_or_empty(listed)))
            return false;
    }
    return true;
}

/* The description of the term's set, or NULL. */
static const char *read_affinity_term(struct terms_reading *reading, const struct value *spec,
                                      struct ps_term *term)
{
    if (read_topology_key(spec, term) && write_pods(reading, spec) && write_spaces(reading, spec))
        return arena_text(&reading->reader->scratch, reading->text.text);
    return NULL;
}

/* Kubernetes counts only the pods that match all of a pod's required affinities. Each term alone
 * also draws the pods that it matches. */
static void join_required_affinities(struct terms_reading *reading, size_t first)
{
    size_t end = reading->count;
    buffer_clear(&reading->text);
    for (size_t i = first; i < end; i++)
        buffer_add(&reading->text, i == first ? reading->sets[i] : strchr(reading->sets[i], '\n'));
    const char *all = arena_text(&reading->reader->scratch, buffer_text(&reading->text));
    for (size_t i = first; i < end; i++) {
        struct ps_term drawing = reading->terms[i];
        drawing.flags = PS_TERM_PREFERRED | PS_TERM_FOR_OTHERS;
        add_term(reading, drawing, reading->sets[i]);
        reading->sets[i] = all;
    }
}

static void read_affinities(struct terms_reading *reading, const char *name, enum ps_rule rule)
{
    const struct value *section = value_get(value_get(reading->pod->spec, "affinity"), name);
    size_t first = reading->count;
    for (const struct value *spec = elements_of(value_get(section, REQUIRED)); spec;
         spec = spec->next) {
        struct ps_term term = {.rule = (uint16_t)rule};
        const char *set = read_affinity_term(reading, spec, &term);
        if (set)
            add_term(reading, term, set);
        else
            pass_over(reading, name);
    }
    if (rule == PS_POD_AFFINITY && reading->count <= MAX_POD_TERMS)
        join_required_affinities(reading, first);
    for (const struct value *spec = elements_of(value_get(section, PREFERRED)); spec;
         spec = spec->next) {
        struct ps_term term = {.rule = (uint16_t)rule, .flags = PS_TERM_PREFERRED};
        const char *set = read_affinity_term(reading, value_get(spec, "podAffinityTerm"), &term);
        if (set && read_number(value_get(spec, "weight"), 100, &term.weight))
            add_term(reading, term, set);
        else
            pass_over(reading, name);
    }
    for (const struct value *part = members_of(section); part; part = part->next)
        if (is_given(part) && (part->kind != VALUE_LIST || (!same_text(part->key, REQUIRED) &&
                                                            !same_text(part->key, PREFERRED))))
            pass_over(reading, name);
}

bool read_spread_term(const struct value *constraint, struct ps_term *term)
{
    const char *when = value_text(constraint, "whenUnsatisfiable");
    const struct value *domains = value_get(constraint, "minDomains");
    *term = (struct ps_term){.rule = PS_TOPOLOGY_SPREAD};
    if (same_text(when, "ScheduleAnyway"))
        term->flags |= PS_TERM_PREFERRED;
    else if (when && !same_text(when, "DoNotSchedule"))
        return false;
    if (same_text(value_text(constraint, "nodeAffinityPolicy"), "Ignore"))
        term->flags |= PS_TERM_ANY_SELECTOR;
    if (same_text(value_text(constraint, "nodeTaintsPolicy"), "Honor"))
        term->flags |= PS_TERM_HONORS_TAINTS;
    return read_topology_key(constraint, term) &&
           read_number(value_get(constraint, "maxSkew"), INT32_MAX, &term->weight) &&
           (!is_given(domains) || read_number(domains, INT32_MAX, &term->min_domains));
}

static void read_spread(struct terms_reading *reading)
{
    struct buffer *text = &reading->text;
    for (const struct value *spec =
             elements_of(value_get(reading->pod->spec, "topologySpreadConstraints"));
         spec; spec = spec->next) {
        struct ps_term term;
        bool sound = read_spread_term(spec, &term) && write_pods(reading, spec);
        /* Here alone, an empty selector counts no pod. */
        bool empty = sound && same_text(text->text, "\n");
        buffer_format(text, "\n!" LABEL_TERMINATING "\n%c", OF_NAMESPACE);
        if (sound && write_requirement(text, "metadata.name", "=", reading->space))
            add_term(reading, term,
                     empty ? NO_PODS : arena_text(&reading->reader->scratch, text->text));
        else
            pass_over(reading, "topologySpreadConstraints");
    }
}

/* A port on every address clashes with that port on any, and else only with the same address. */
static void read_port(struct terms_reading *reading, const struct value *port,
                      struct buffer *labels)
{
    struct arena *scratch = &reading->reader->scratch;
    const char *protocol = text_or_empty(value_get(port, "protocol"));
    const char *address = text_or_empty(value_get(port, "hostIP"));
    int32_t number = 0;
    if (!read_number(value_get(port, "hostPort"), UINT16_MAX, &number) &&
        !(is_true(value_text(reading->pod->spec, "hostNetwork")) &&
          read_number(value_get(port, "containerPort"), UINT16_MAX, &number)))
        return;
    address = *address ? address : ANY_ADDRESS;
    const char *key = arena_format(scratch, "port:%d/%.8s", number, *protocol ? protocol : "TCP");
    const char *own = arena_format(scratch, "%s/%.64s", key, address);
    if (!write_requirement(labels, own, "=", "") || !write_requirement(labels, key, "=", ""))
        return;
    add_term(reading, (struct ps_term){.rule = PS_HOST_PORT},
             same_text(address, ANY_ADDRESS)
                 ? arena_format(scratch, "%s=\n", key)
                 : arena_format(scratch, "%s=\n%s||%s/" ANY_ADDRESS, key, own, key));
}

/* An init container's ports count only if it keeps running. */
static void read_ports(struct terms_reading *reading, const char *list, bool all,
                       struct buffer *labels)
{
    for (const struct value *container = elements_of(value_get(reading->pod->spec, list));
         container; container = container->next)
        if (all || same_text(value_text(container, "restartPolicy"), "Always"))
            for (const struct value *port = elements_of(value_get(container, "ports")); port;
                 port = port->next)
                read_port(reading, port, labels);
}

bool read_pod_terms(struct pod_reader *reader, const struct pod *pod, struct pod_facts *facts,
                    struct buffer *labels, struct error *err)
{
    struct terms_reading reading = {.reader = reader, .pod = pod, .space = facts->space};
    read_ports(&reading, "initContainers", false, labels);
    read_ports(&reading, "containers", true, labels);
    read_affinities(&reading, "podAffinity", PS_POD_AFFINITY);
    read_affinities(&reading, "podAntiAffinity", PS_POD_ANTI_AFFINITY);
    read_spread(&reading);

    facts->pod.term_count = reading.count;
    facts->pod.terms =
        arena_duplicate(&reader->scratch, reading.terms, reading.count, sizeof *reading.terms);
    facts->sets = (const char **)arena_duplicate(&reader->scratch, (const void *)reading.sets,
                                                 reading.count, sizeof *reading.sets);
    FREE_ALL(reading.terms, (void *)reading.sets);
    buffer_release(&reading.text);
    return reading.count <= MAX_POD_TERMS ||
           fail_at(err, (struct origin){reader->file, pod->line}, NULL,
                   "the pod has more than %d host ports and rules about other pods; use fewer",
                   MAX_POD_TERMS);
}
