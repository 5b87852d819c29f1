#include "input/native/job_rows.h"

#include "input/table/typography.h"
#include "input/values/scan.h"

#define ASK_COLUMNS                                                                                \
    (COLUMN_BIT(JOB_GPU_FRACTION) | COLUMN_BIT(JOB_GPU_MEMORY) | COLUMN_BIT(JOB_PROFILE))
#define SIZE_COLUMNS (ASK_COLUMNS | COLUMN_BIT(JOB_GPU_COMPUTE) | COLUMN_BIT(JOB_GPU_MEMORY_LIMIT))
#define SHARE_COLUMNS (SIZE_COLUMNS | COLUMN_BIT(JOB_GPU_MODE))

enum { MAX_BARE_COUNT = 16, MAX_BRACKETED_COUNT = 10 };

static bool is_times(char c)
{
    return lower_case(c) == 'x' || c == '*';
}

/* "8x A100", or "8 A100" unless that is a size or a name, as in "80 GB A100" and "4090 Ti". */
static char *split_leading_count(char *text, int64_t *count)
{
    char *end = text;
    long number = is_digit(*text) ? strtol(text, &end, 10) : 0;
    char *word = end + strspn(end, " ");
    bool signed_count = is_times(*word) && word[1];
    bool bare_count = word > end && number <= MAX_BARE_COUNT && is_letter(*word) &&
                      strpbrk(word, "0123456789") &&
                      !word_among(word, strcspn(word, " "), "g|gb|gi|gib");
    if (number <= 0 || !(signed_count || bare_count))
        return NULL;
    *count = number;
    return trim_text(word + signed_count);
}

/* "A100 (x4)", "A100 (4x)" or "A100 (4)". In "A100 (40)" the number is a size. */
static char *split_bracketed_count(char *text, int64_t *count)
{
    char *open = strrchr(text, '(');
    if (!open || open == text || !is_digit(open[1 + is_times(open[1])]))
        return NULL;
    char *end = NULL;
    long number = strtol(open + 1 + is_times(open[1]), &end, 10);
    bool signed_count = is_times(open[1]) || is_times(*end);
    if (!same_text(end + is_times(*end), ")") || !number ||
        (!signed_count && number > MAX_BRACKETED_COUNT))
        return NULL;
    *count = number;
    *open = '\0';
    return trim_text(text);
}

char *split_counted_model(char *text, int64_t *count)
{
    char *model = split_leading_count(text, count);
    model = model ? model : split_bracketed_count(text, count);
    if (model)
        return model;
    char *digits = text + strlen(text);
    while (digits > text && is_digit(digits[-1]))
        digits--;
    char *sign = digits - (digits > text && digits[-1] == ' ');
    if (!*digits || sign - text < 3 || !is_times(sign[-1]) || (sign[-2] != ' ' && sign[-1] != '*'))
        return NULL;
    *count = strtol(digits, NULL, 10);
    sign[-1] = '\0';
    return trim_text(text);
}

static bool read_count(struct row *row, struct ps_request *request, struct error *err)
{
    if (!row_has(row, JOB_GPUS)) {
        if (!request->gpus && row->present & SHARE_COLUMNS)
            request->gpus = 1;
        return true;
    }
    if (row->value[JOB_GPUS] == CELL_WORD && !row_set(row, JOB_GPUS, row->text[JOB_GPUS], err))
        return false;
    int64_t ppm = row->value[JOB_GPUS];
    if (ppm > (int64_t)MAX_JOB_GPUS * PS_PPM)
        return fail_cell(err, row, JOB_GPUS, "\"%.60s\" is more than %d; use replicas",
                         row->text[JOB_GPUS], MAX_JOB_GPUS);
    if (ppm > PS_PPM && ppm % PS_PPM)
        return fail_cell(err, row, JOB_GPUS,
                         "\"%.60s\" is neither whole nor below 1; give whole gpus, and the part of "
                         "each as gpu_fraction",
                         row->text[JOB_GPUS]);
    request->gpus = (uint16_t)((ppm + PS_PPM - 1) / PS_PPM);
    if (!ppm)
        *request = (struct ps_request){.cpu_milli = request->cpu_milli,
                                       .memory_mib = request->memory_mib,
                                       .constraint = request->constraint,
                                       .extra = request->extra};
    if (!ppm || ppm >= PS_PPM)
        return true;
    if (row->present & ASK_COLUMNS && row_value(row, JOB_GPU_FRACTION, 0) != ppm)
        return fail_cell(
            err, row, JOB_GPUS,
            "\"%.60s\" is a fraction, and %s is set too; write 1 here, or empty the other",
            row->text[JOB_GPUS], row_heading(row, first_column(row->present & ASK_COLUMNS)));
    row_put(row, JOB_GPU_FRACTION, ppm);
    return true;
}

/* A job with no GPU may have zeros where its GPU needs would be. */
static bool check_no_share(const struct row *row, struct error *err)
{
    for (column_set left = row->present & SIZE_COLUMNS; left; left &= left - 1)
        if (first_column(left) == JOB_PROFILE || row->value[first_column(left)])
            return fail_cell(err, row, first_column(left),
                             "is set, but the job has 0 gpus; empty this cell, or give it a GPU");
    return true;
}

static int32_t profile_number(struct workload *workload, char *name)
{
    for (char *at = name; *at; at++)
        *at = lower_case(*at);
    bool prefixed = starts_with(name, "mig") && name[3] && strchr("-_: ", name[3]);
    name += prefixed ? 4 : 0;
    size_t length = strlen(name);
    if (!workload->keeps_media && (ends_with(name, "gb+me") || ends_with(name, "gb.me"))) {
        length -= strlen("+me");
        notices_add(&workload->notices, "Assumption",
                    "no node offers MIG instances with media engines, so the profile %.60s takes "
                    "any of its size",
                    name);
    }
    return (int32_t)keys_add(&workload->profiles, name, length);
}

static bool read_ask(struct workload *workload, struct row *row, struct ps_request *request,
                     struct error *err)
{
    column_set asks = row->present & ASK_COLUMNS;
    if (!asks)
        return true;
    int column = first_column(asks);
    if (asks & (asks - 1))
        return fail_cell(err, row, column, "%s is set too; give only one of the two",
                         row_heading(row, first_column(asks & (asks - 1))));
    if (column == JOB_PROFILE) {
        request->ask = PS_ASK_PROFILE;
        request->amount = profile_number(workload, row->text[column]);
        return true;
    }
    if (!row->value[column])
        return fail_cell(err, row, column,
                         "must be above 0; leave it empty for a whole device, or set gpus to 0");
    bool whole = column == JOB_GPU_FRACTION && row->value[column] == PS_PPM;
    request->ask = whole                      ? PS_ASK_WHOLE
                   : column == JOB_GPU_MEMORY ? PS_ASK_MEMORY
                                              : PS_ASK_FRACTION;
    request->amount = whole ? 0 : (int32_t)row->value[column];
    return true;
}

static bool read_limit(struct row *row, struct ps_request *request, struct error *err)
{
    enum { LIMIT = JOB_GPU_MEMORY_LIMIT };
    char *text = row->text[LIMIT];
    if (row->value[LIMIT] != CELL_WORD || !strchr(text, '%')) {
        if (row->value[LIMIT] == CELL_WORD && !row_set(row, LIMIT, text, err))
            return false;
        request->limit = (int32_t)row->value[LIMIT];
    } else {
        char number[NUMBER_BYTES];
        int32_t ppm = 0;
        plain_number(text, strchr(text, ',') ? ',' : '.', number);
        if (!value_ok(parse_fraction(number, &ppm), row->origin, row_heading(row, LIMIT), text,
                      err))
            return false;
        request->limit = -ppm;
    }
    if (request->limit && abs(request->limit) < request->amount &&
        request->ask == (request->limit > 0 ? PS_ASK_MEMORY : PS_ASK_FRACTION))
        return fail_cell(err, row, LIMIT, "\"%.60s\" is below the request; raise it, or empty it",
                         text);
    return true;
}

static bool read_flags(const struct row *row, struct ps_request *request, struct error *err)
{
    static const struct {
        int column;
        const char *choices[5];
        uint8_t flags[4];
    } options[] = {
        {JOB_COMPUTE_MODE, {"time-slicing", "sm-sharing"}, {0, PS_SM_SHARING}},
        {JOB_GPU_MODE,
         {"shared", "units", "sliced", "exclusive|partitioned"},
         {PS_MODE_SHARED, PS_MODE_SHARED | PS_UNITS}},
        {JOB_NODE_POLICY, {"binpack|pack", "spread"}, {PS_HINT_NODE_PACK, PS_HINT_NODE_SPREAD}},
        {JOB_DEVICE_POLICY,
         {"binpack|pack", "spread", "mutex"},
         {PS_HINT_DEVICE_PACK, PS_HINT_DEVICE_SPREAD, PS_IDLE_DEVICE}},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        int choice = -1;
        if (!row_choice(row, options[i].column, options[i].choices, &choice, err))
            return false;
        if (choice >= 0)
            request->flags =
                (uint8_t)((request->flags & ~(options[i].flags[0] | options[i].flags[1])) |
                          options[i].flags[choice]);
    }
    if (request->ask != PS_ASK_WHOLE)
        request->flags &= (uint8_t)~PS_UNITS;
    return true;
}

bool request_apply_row(struct workload *workload, struct row *row, struct ps_request *request,
                       struct error *err)
{
    if (!read_count(row, request, err) ||
        !(request->gpus ? read_ask(workload, row, request, err) : check_no_share(row, err)))
        return false;
    if (!(row->present & row->of_role[ROLE_DEVICE] & ~(ASK_COLUMNS | COLUMN_BIT(JOB_GPUS))))
        return true;
    request->compute_ppm = (int32_t)row_value(row, JOB_GPU_COMPUTE, request->compute_ppm);
    if (request->compute_ppm && request->ask == PS_ASK_PROFILE)
        return fail_cell(err, row, JOB_GPU_COMPUTE,
                         "a profile has its own share of compute; empty one of the two");
    return (!row_has(row, JOB_GPU_MEMORY_LIMIT) || read_limit(row, request, err)) &&
           read_flags(row, request, err);
}

static bool read_container(struct workload *workload, struct row *part, char *text,
                           struct ps_request *request, struct error *err)
{
    char *rest = NULL;
    uint8_t flags = 0;
    part->present = 0;
    for (char *name = strtok_r(text, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        if (same_any_case(name, "same_device")) {
            flags = PS_SAME_DEVICE;
            continue;
        }
        char *value = strchr(name, '=');
        column_set left = part->of_role[ROLE_DEVICE];
        if (value)
            *value++ = '\0';
        while (left && !same_any_case(name, job_schema.columns[first_column(left)].name))
            left &= left - 1;
        if (!value || !left)
            return fail_at(err, part->origin, "containers",
                           "\"%.60s\" is not a GPU column with a value; write each container as in "
                           "gpus=1 gpu_memory=10GiB, with | between containers",
                           name);
        int column = first_column(left);
        if (column == JOB_GPU_MEMORY_LIMIT) {
            row_put(part, column, CELL_WORD);
            part->text[column] = value;
        } else if (!row_set(part, column, value, err)) {
            return false;
        }
    }
    *request = (struct ps_request){.gpus = 1, .flags = flags};
    return request_apply_row(workload, part, request, err);
}

bool containers_from_row(struct workload *workload, const struct row *row,
                         struct ps_request parts[PS_MAX_PARTS], size_t *count, struct error *err)
{
    struct row part;
    row_init(&part, &job_schema);
    part.origin = row->origin;
    char *rest = NULL;
    *count = 0;
    for (char *text = strtok_r(row->text[JOB_CONTAINERS], "|", &rest); text;
         text = strtok_r(NULL, "|", &rest)) {
        if (*count == PS_MAX_PARTS)
            return fail_cell(err, row, JOB_CONTAINERS, "there are more than %d; merge some",
                             PS_MAX_PARTS);
        if (!read_container(workload, &part, text, &parts[*count], err))
            return false;
        *count += parts[*count].gpus > 0;
    }
    return true;
}
