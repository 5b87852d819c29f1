#include "serving/requests/requests.h"

#include "base/containers/order.h"
#include "base/number.h"
#include "input/io/document.h"
#include "input/table/table.h"

enum { ARRIVAL, INPUT, OUTPUT, COLUMNS };

static const struct column columns[] = {
    [ARRIVAL] = {.name = "arrival",
                 .kind = CELL_MOMENT,
                 .synonyms = "arrivaltime|arrivedat|timestamp|time|datetime|starttime|createdat"},
    [INPUT] = {.name = "input_tokens",
               .kind = CELL_COUNT,
               .synonyms = "prompttokens|contexttokens|requesttokens|numprefilltokens|inputlength|"
                           "inputlen|promptlength|promptlen|inputtoks|tokensin|isl|input"},
    [OUTPUT] = {.name = "output_tokens",
                .kind = CELL_COUNT,
                .synonyms = "completiontokens|generatedtokens|responsetokens|numdecodetokens|"
                            "outputlength|outputlen|outputtoks|tokensout|osl|output"}};
static const struct schema schema = {.columns = columns, .count = COLUMNS};

struct reading {
    struct request_list *list;
    const char *file;
    size_t empty, prefixed; /* requests with no tokens in or out, and with hash_ids */
    struct row row;         /* for JSON */
    struct cells cells;
};

static bool add_request(struct reading *reading, const struct row *row, struct error *err)
{
    struct request_list *list = reading->list;
    for (int column = 0; column < COLUMNS; column++) {
        if (!row_require(row, column, err))
            return false;
        if (column != ARRIVAL && row->value[column] > MAX_REQUEST_TOKENS)
            return fail_cell(err, row, column, "\"%.60s\" is more than %d tokens; check the value",
                             row->text[column], MAX_REQUEST_TOKENS);
    }
    if (list->count == MAX_REQUESTS)
        return fail_at(err, row->origin, NULL,
                       "there are more than %d requests; give a shorter period", MAX_REQUESTS);
    reading->empty += !row->value[INPUT] || !row->value[OUTPUT];
    /* The arrival is in milliseconds until all have been read. */
    struct llm_request request = {.arrival_s = (double)row->value[ARRIVAL],
                                  .input_tokens = (int32_t)MAX(1, row->value[INPUT]),
                                  .output_tokens = (int32_t)MAX(1, row->value[OUTPUT])};
    APPEND(list->items, list->count, list->capacity, request);
    list->input_tokens += request.input_tokens;
    list->output_tokens += request.output_tokens;
    list->longest = MAX(list->longest, request.input_tokens + request.output_tokens);
    return true;
}

/* Mooncake's names, under which a timestamp counts milliseconds. */
static bool is_mooncake(const char *arrival, const char *input)
{
    return same_text(arrival, "timestamp") && same_text(input, "input_length");
}

static bool read_table(struct reading *reading, struct stream *stream,
                       const struct read_options *options, struct error *err)
{
    struct request_list *list = reading->list;
    struct table table;
    struct binding *bindings = table.row.bindings;
    bool ok = table_open(
        &table, stream,
        &(struct table_setup){.schema = &schema, .options = options, .notices = &list->notices},
        err);
    if (ok && is_mooncake(bindings[ARRIVAL].heading, bindings[INPUT].heading)) {
        bindings[ARRIVAL].unit.size = 1;
        notices_add(&list->notices, "Assumption",
                    "%s has Mooncake's headings, so a timestamp is taken to count milliseconds; "
                    "head the column timestamp_s if it counts seconds",
                    base_name(reading->file));
    }
    if (ok && same_text(bindings[INPUT].heading, "ContextTokens"))
        list->source.format = "azure-llm";
    while (ok && table_next(&table, err))
        ok = add_request(reading, &table.row, err);
    list->source.zones = table.row.zones;
    ok = ok && !table.failed && check_serial_days(&table.row, ARRIVAL, &list->notices, err);
    return table_close(&table) && ok;
}

/* The members that name our columns, each under its likeliest name. */
static void find_members(const struct value *item, struct field found[COLUMNS])
{
    int ranks[COLUMNS] = {0};
    for (const struct value *member = value_first(item); member && member->key;
         member = member->next) {
        struct heading heading = heading_match(&schema, member->key);
        if (heading.column == NO_COLUMN || !member->text ||
            (found[heading.column].name && ranks[heading.column] <= heading.rank))
            continue;
        found[heading.column] = (struct field){member->key, member->text};
        ranks[heading.column] = heading.rank;
    }
}

static bool add_item(void *context, const struct value *item, struct error *err)
{
    struct reading *reading = context;
    struct field found[COLUMNS] = {{0}};
    struct fields fields = {
        .items = found, .count = COLUMNS, .origin = {reading->file, item->line}};
    find_members(item, found);
    for (int column = 0; column < COLUMNS; column++)
        if (!found[column].name)
            return fail_at(err, fields.origin, columns[column].name,
                           "is missing; a request has arrival, input_tokens and output_tokens, or "
                           "Mooncake's timestamp, input_length and output_length");
    if (is_mooncake(found[ARRIVAL].name, found[INPUT].name)) {
        found[ARRIVAL].name = "timestamp_ms";
        reading->list->source.format = "mooncake";
    }
    reading->prefixed += value_first(value_get(item, "hash_ids")) != NULL;
    return row_load_fields(&reading->row, &fields, &reading->cells, err) &&
           add_request(reading, &reading->row, err);
}

static bool read_json(struct reading *reading, struct stream *stream, struct error *err)
{
    row_init(&reading->row, &schema);
    bool ok = document_each_item(stream, add_item, reading, err);
    row_release(&reading->row);
    cells_release(&reading->cells);
    return ok;
}

static bool is_json(const struct stream *stream)
{
    const char *head = stream_head(stream, &(size_t){0});
    return head[strspn(head, " \t\r\n[")] == '{';
}

static void start_clock(struct request_list *list)
{
    FREED int64_t *keys = allocate(list->count, sizeof *keys);
    for (size_t i = 0; i < list->count; i++)
        keys[i] = (int64_t)list->items[i].arrival_s;
    FREED uint32_t *order = sorted_order(keys, list->count);
    if (order) {
        FREED struct llm_request *read = duplicate(list->items, list->count, sizeof *read);
        for (size_t i = 0; i < list->count; i++)
            list->items[i] = read[order[i]];
    }
    list->first_ms = (int64_t)list->items[0].arrival_s;
    for (size_t i = 0; i < list->count; i++)
        list->items[i].arrival_s = (list->items[i].arrival_s - (double)list->first_ms) / 1000;
}

static bool read_request_stream(struct stream *stream, const struct read_options *options,
                                struct request_list *list, struct error *err)
{
    struct reading reading = {.list = list, .file = stream_name(stream)};
    list->source.format = "packsim";
    if (!(is_json(stream) ? read_json(&reading, stream, err)
                          : read_table(&reading, stream, options, err)))
        return false;
    if (!list->count)
        return fail_at(err, (struct origin){.file = reading.file}, NULL,
                       "lists no requests; add rows of arrival,input_tokens,output_tokens");
    list->source.digest = stream_digest(stream);
    start_clock(list);
    if (reading.empty)
        notices_add(&list->notices, "EmptyRequests",
                    "%s: %s of the requests had 0 tokens in or out, which counts as 1",
                    base_name(reading.file), human_count((double)reading.empty).text);
    if (reading.prefixed)
        notices_add(&list->notices, "SharedPrefixes",
                    "%s marks shared prefixes (hash_ids), which are not modelled: every prompt is "
                    "computed in full, so a server with a prefix cache would do better",
                    base_name(reading.file));
    return true;
}

bool read_requests(const char *path, const struct read_options *options, struct request_list *list,
                   struct error *err)
{
    struct stream *stream = stream_open(path, options->encoding, err);
    if (!stream)
        return false;
    list->source.path = path;
    bool ok = read_request_stream(stream, options, list, err);
    stream_close(stream);
    return ok;
}

bool holds_requests(const char *path, const struct read_options *options)
{
    struct error ignored;
    struct stream *stream = stream_open(path, options->encoding, &ignored);
    if (!stream)
        return false;
    struct table table;
    struct table_setup setup = {.schema = &schema, .options = options, .quiet = true};
    bool holds = table_open(&table, stream, &setup, &ignored) && row_binds(&table.row, INPUT) &&
                 row_binds(&table.row, OUTPUT);
    table_close(&table);
    holds |= is_json(stream);
    stream_close(stream);
    return holds;
}

size_t request_list_drop_longer(struct request_list *list, int64_t most)
{
    struct request_list kept = {0};
    int32_t shortest = list->longest;
    for (size_t i = 0; i < list->count; i++) {
        struct llm_request request = list->items[i];
        int32_t length = request.input_tokens + request.output_tokens;
        shortest = MIN(shortest, length);
        if (length > most)
            continue;
        kept.longest = MAX(kept.longest, length);
        kept.input_tokens += request.input_tokens;
        kept.output_tokens += request.output_tokens;
        list->items[kept.count++] = request;
    }
    list->longest = kept.count ? kept.longest : shortest;
    if (kept.count == 0)
        return 0;
    size_t dropped = list->count - kept.count;
    list->count = kept.count;
    list->input_tokens = kept.input_tokens;
    list->output_tokens = kept.output_tokens;
    return dropped;
}

void request_list_release(struct request_list *list)
{
    free(list->items);
    notices_release(&list->notices);
    *list = (struct request_list){0};
}
