#include "system/common/jobs.h"

#include "input/values/units.h"

struct remark_tally {
    const struct remark *remark;
    size_t jobs;
    const struct job *first;
};

struct visit_memory {
    struct buffer text, scratch;
    struct field *fields;
    size_t field_capacity;
    struct remark_tally *tallies;
    size_t tally_count, tally_capacity;
    /* Jobs that shared a detail, and fare alike, share the changed one. */
    struct keys changes;
    uint32_t *changed;
    size_t changed_count, changed_capacity;
};

/* A piece with no "=" belongs to the value before it, which is a list. */
static void split_fields(struct visit *visit)
{
    struct visit_memory *memory = visit->memory;
    const char *text = job_detail(visit->workload, visit->job)->system_fields;
    size_t count = 0;
    if (text) {
        buffer_clear(&memory->text);
        buffer_add(&memory->text, text);
    }
    for (char *at = text ? memory->text.text : NULL; at;) {
        char *bar = strchr(at, '|');
        size_t name_length = strcspn(at, "=|");
        if (at[name_length] == '=') {
            if (at != memory->text.text)
                at[-1] = '\0';
            at[name_length] = '\0';
            APPEND(memory->fields, count, memory->field_capacity,
                   (struct field){at, at + name_length + 1});
        }
        at = bar ? bar + 1 : NULL;
    }
    visit->fields = (struct fields){.items = memory->fields,
                                    .count = count,
                                    .origin = {visit->workload->source.path, visit->job->line}};
}

static void report(struct workload *workload, const struct remark_tally *tally)
{
    const struct remark *remark = tally->remark;
    const char *refused = remark->reason == PS_FITS ? "" : " refused";
    const char *name = job_name(workload, tally->first);
    if (tally->jobs == 1)
        notices_add(&workload->notices, remark->code, "job '%.80s'%s: %s", name, refused,
                    remark->text);
    else
        notices_add(&workload->notices, remark->code, "%zu jobs%s, the first '%.80s': %s",
                    tally->jobs, refused, name, remark->text);
}

bool visit_jobs(struct workload *workload,
                bool (*adapt)(void *context, struct visit *visit, struct error *err), void *context,
                struct error *err)
{
    struct visit_memory memory = {0};
    struct visit visit = {.workload = workload, .memory = &memory};
    bool ok = true;
    for (size_t i = 0; ok && i < workload->count; i++) {
        visit.job = &workload->jobs[i];
        split_fields(&visit);
        ok = adapt(context, &visit, err);
    }
    for (size_t i = 0; i < memory.tally_count; i++)
        report(workload, &memory.tallies[i]);

    buffer_release(&memory.text);
    buffer_release(&memory.scratch);
    keys_release(&memory.changes);
    FREE_ALL(memory.fields, memory.tallies, memory.changed);
    return ok;
}

const char *job_field(const struct visit *visit, const char *name)
{
    for (size_t i = visit->fields.count; i > 0; i--)
        if (same_text(visit->fields.items[i - 1].name, name))
            return *visit->fields.items[i - 1].value ? visit->fields.items[i - 1].value : NULL;
    return NULL;
}

bool job_flag(const struct visit *visit, const char *name, bool *value, struct error *err)
{
    const char *text = job_field(visit, name);
    return !text || value_ok(parse_boolean(text, value), visit->fields.origin, name, text, err);
}

static void change_detail(struct visit *visit, const struct job_detail *detail)
{
    struct visit_memory *memory = visit->memory;
    buffer_clear(&memory->scratch);
    buffer_format(&memory->scratch, "%u %d %s %s", visit->job->detail, detail->refusal_reason,
                  detail->refusal ? detail->refusal : "",
                  detail->system_choice ? detail->system_choice : "");
    uint32_t change = keys_add_text(&memory->changes, memory->scratch.text);
    if (change == memory->changed_count)
        APPEND(memory->changed, memory->changed_count, memory->changed_capacity,
               workload_detail(visit->workload, detail));
    visit->job->detail = memory->changed[change];
}

void job_remark(struct visit *visit, const struct remark *remark)
{
    if (remark->reason != PS_FITS) {
        struct job_detail detail = *job_detail(visit->workload, visit->job);
        if (detail.refusal || visit->job->flags & JOB_IN_PLACE)
            return;
        detail.refusal = remark->code;
        detail.refusal_reason = remark->reason;
        change_detail(visit, &detail);
    }
    struct visit_memory *memory = visit->memory;
    for (size_t i = 0; i < memory->tally_count; i++) {
        if (memory->tallies[i].remark == remark) {
            memory->tallies[i].jobs++;
            return;
        }
    }
    APPEND(memory->tallies, memory->tally_count, memory->tally_capacity,
           (struct remark_tally){remark, 1, visit->job});
}

void job_choose(struct visit *visit, const char *choice)
{
    struct job_detail detail = *job_detail(visit->workload, visit->job);
    detail.system_choice = choice;
    change_detail(visit, &detail);
}

const struct ps_constraint *job_constraint(const struct visit *visit)
{
    return &visit->workload->constraints[visit->job->request.constraint];
}

/* The requirement must hold under each of the selector's alternatives. */
static void add_requirement(struct buffer *result, const char *selector, const char *requirement)
{
    for (const char *at = selector; at;) {
        const char *end = strstr(at, "||");
        buffer_add_n(result, at, end ? (size_t)(end - at) : strlen(at));
        buffer_format(result, "|%s%s", requirement, end ? "||" : "");
        at = end ? end + 2 : NULL;
    }
    if (!selector)
        buffer_add(result, requirement);
}

void job_constrain(struct visit *visit, const struct ps_constraint *more)
{
    struct ps_constraint next = *job_constraint(visit);
    SCOPED(buffer) selector = {0}, tolerations = {0};
    next.models = more->models ? more->models : next.models;
    next.vendor = more->vendor ? more->vendor : next.vendor;
    if (more->min_accel_version)
        next.min_accel_version = more->min_accel_version;
    if (more->selector) {
        add_requirement(&selector, next.selector, more->selector);
        next.selector = selector.text;
    }
    if (more->tolerations) {
        if (next.tolerations)
            buffer_format(&tolerations, "%s|", next.tolerations);
        buffer_add(&tolerations, more->tolerations);
        next.tolerations = tolerations.text;
    }
    visit->job->request.constraint = workload_constraint(visit->workload, &next);
}

bool is_partial(const struct ps_request *request)
{
    return request->gpus && (request->ask == PS_ASK_FRACTION || request->ask == PS_ASK_MEMORY);
}

bool next_item(const char **list, struct buffer *item)
{
    if (!*list)
        return false;
    *list += strspn(*list, "|, ");
    size_t span = strcspn(*list, "|,"), length = span;
    while (length && (*list)[length - 1] == ' ')
        length--;
    buffer_clear(item);
    buffer_add_n(item, *list, length);
    *list += span;
    return length > 0;
}
