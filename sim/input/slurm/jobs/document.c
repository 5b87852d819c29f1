/* `sacct --json`: each job becomes the row that `sacct -P` would print for it. */
#include "input/io/document.h"
#include "input/slurm/jobs/records.h"
#include "input/values/scan.h"

#define NO_VAL INT64_C(0xfffffffe) /* Slurm's "not set"; one more is "infinite" */

enum shown_as { AS_ID, AS_TEXT, AS_TIME, AS_NUMBER, AS_TRES, AS_ARRAY_LIMIT };

static const struct {
    const char *heading, *key, *inner_key;
    enum shown_as as;
} fields[] = {{"JobID", "job_id", NULL, AS_ID},
              {"Submit", "time", "submission", AS_TIME},
              {"Eligible", "time", "eligible", AS_TIME},
              {"Start", "time", "start", AS_TIME},
              {"End", "time", "end", AS_TIME},
              {"ElapsedRaw", "time", "elapsed", AS_NUMBER},
              {"TimelimitRaw", "time", "limit", AS_NUMBER},
              {"State", "state", "current", AS_TEXT},
              {"Partition", "partition", NULL, AS_TEXT},
              {"Cluster", "cluster", NULL, AS_TEXT},
              {"Account", "account", NULL, AS_TEXT},
              {"User", "user", NULL, AS_TEXT},
              {"QOS", "qos", NULL, AS_TEXT},
              {"NodeList", "nodes", NULL, AS_TEXT},
              {"NNodes", "allocation_nodes", NULL, AS_NUMBER},
              {"AllocTRES", "tres", "allocated", AS_TRES},
              {"ReqTRES", "tres", "requested", AS_TRES},
              {"SubmitLine", "submit_line", NULL, AS_TEXT},
              {"Exclusive", "exclusive", NULL, AS_TEXT},
              {"ArrayLimit", "array", "limits", AS_ARRAY_LIMIT}};

struct sacct_document {
    struct sacct_jobs *sacct;
    const char *file;
    struct row row;
    struct cells cells;
};

bool is_sacct_document(const struct stream *stream)
{
    const char *head = stream_head(stream, NULL);
    const char *start = head + strspn(head, " \t\r\n");
    if (*start == '{' || *start == '[')
        return strstr(head, "\"job_id\"") &&
               (strstr(head, "\"allocation_nodes\"") || strstr(head, "\"submission\""));
    return (starts_with(head, "jobs:") || strstr(head, "\njobs:")) &&
           strstr(head, " allocation_nodes:");
}

/* Since 23.02 a number may be {set, infinite, number}. NULL if it is not set, or is infinite. */
static const char *number_of(const struct value *value)
{
    if (!value || same_text(value_text(value, "set"), "false") ||
        same_text(value_text(value, "infinite"), "true"))
        return NULL;
    const char *text = value->kind == VALUE_MAP ? value_text(value, "number") : value->text;
    int64_t number = 0;
    return text && !parse_integer(text, &number) && (number == NO_VAL || number == NO_VAL + 1)
               ? NULL
               : text;
}

static const char *nonzero(const char *number)
{
    return same_text(number, "0") ? NULL : number;
}

/* The database keeps an array's pending tasks as a mask in hexadecimal. */
static void add_task_list(struct buffer *id, const char *tasks)
{
    if (!starts_with(tasks, "0x")) {
        buffer_add(id, tasks);
        return;
    }
    const char *comma = "";
    size_t length = strlen(tasks);
    for (size_t task = 0; task < 4 * (length - 2); task++) {
        if (strtol((char[]){tasks[length - 1 - task / 4], '\0'}, NULL, 16) >> task % 4 & 1) {
            buffer_format(id, "%s%zu", comma, task);
            comma = ",";
        }
    }
}

static void add_id(struct buffer *id, const struct value *job)
{
    const struct value *array = value_get(job, "array"), *het = value_get(job, "het");
    const char *array_id = nonzero(number_of(value_get(array, "job_id")));
    const char *task = number_of(value_get(array, "task_id")), *tasks = value_text(array, "task");
    const char *het_id = nonzero(number_of(value_get(het, "job_id")));
    const char *offset = number_of(value_get(het, "job_offset"));
    if (array_id && tasks && *tasks) {
        buffer_format(id, "%s_[", array_id);
        add_task_list(id, tasks);
        buffer_add(id, "]");
    } else if (array_id && task) {
        buffer_format(id, "%s_%s", array_id, task);
    } else if (het_id && offset) {
        buffer_format(id, "%s+%s", het_id, offset);
    } else { /* "7.0", as a data frame writes it, is no step */
        const char *own = value_text(job, "job_id");
        buffer_add_n(id, own, strcspn(own, "."));
    }
}

static void add_tres(struct buffer *text, const struct value *list)
{
    for (const struct value *tres = value_first(list); tres; tres = tres->next) {
        const char *type = value_text(tres, "type"), *name = value_text(tres, "name");
        const char *count = number_of(value_get(tres, "count"));
        bool named = name && *name;
        if (type && count)
            buffer_format(text, "%s%s%s%s=%s", text->length ? "," : "", type, named ? "/" : "",
                          named ? name : "", count);
    }
}

static void add_cell(struct cells *cells, const struct value *job, size_t field)
{
    SCOPED(buffer) text = {0};
    const struct value *value = value_get(job, fields[field].key);
    if (fields[field].inner_key)
        value = value_get(value, fields[field].inner_key);
    const char *word = NULL;
    switch (fields[field].as) {
    case AS_ID:
        add_id(&text, job);
        break;
    case AS_TRES:
        add_tres(&text, value);
        break;
    case AS_TIME:
        word = nonzero(number_of(value)) ? number_of(value) : "Unknown";
        break;
    case AS_NUMBER:
        word = number_of(value);
        break;
    case AS_ARRAY_LIMIT:
        word =
            nonzero(number_of(value_get(value_get(value_get(value, "max"), "running"), "tasks")));
        break;
    case AS_TEXT: /* a state may be a list, with its flags after it */
        value = value && value->kind == VALUE_LIST ? value->first : value;
        word = value ? value->text : NULL;
        break;
    }
    buffer_add(&text, word ? word : "");
    cells_add(cells, text.text, text.length);
}

static bool read_job(struct sacct_document *document, const struct value *job, struct error *err)
{
    const struct value *time = value_get(job, "time"), *tres = value_get(job, "tres");
    const char *missing = !value_text(job, "job_id")         ? "job_id"
                          : !value_get(time, "submission")   ? "time.submission"
                          : !tres || tres->kind != VALUE_MAP ? "tres"
                                                             : NULL;
    document->row.origin = (struct origin){document->file, job->line};
    if (missing)
        return fail_at(err, document->row.origin, missing,
                       "the job lacks this key; give the output of sacct --json as it is");
    cells_clear(&document->cells);
    for (size_t field = 0; field < COUNT_OF(fields); field++)
        add_cell(&document->cells, job, field);
    return row_load(&document->row, &document->cells, err) &&
           sacct_read_row(document->sacct, &document->row, err);
}

/* A whole export, or one job of a list that was taken out of it. */
static bool read_item(void *context, const struct value *item, struct error *err)
{
    const struct value *jobs = value_get(item, "jobs");
    if (!jobs)
        return read_job(context, item, err);
    for (const struct value *job = value_first(jobs); job; job = job->next)
        if (!read_job(context, job, err))
            return false;
    return true;
}

bool read_sacct_document(struct stream *stream, struct sacct_jobs *sacct, struct error *err)
{
    struct sacct_document document = {.sacct = sacct, .file = stream_name(stream)};
    struct binding_rules rules = {.mapping = sacct->demands.options->mapping};
    row_init(&document.row, &sacct_schema);
    document.row.tag_names = sacct->demands.options->tags;
    document.row.origin.file = document.file;
    SCOPED(cells) headings = {0};
    for (size_t field = 0; field < COUNT_OF(fields); field++)
        cells_add(&headings, fields[field].heading, strlen(fields[field].heading));
    bool ok = row_bind(&document.row, &headings, &rules, err) &&
              document_each_item(stream, read_item, &document, err);
    cells_release(&document.cells);
    row_release(&document.row);
    return ok;
}
