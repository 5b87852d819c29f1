#include "base/containers/keys.h"
#include "input/table/records.h"
#include "study/check/check.h"

enum { JOB, MEMBER, NODE, GPU, SLOT, SHARING_CLASS, START, COLUMNS };
enum { NO_ROW = 0 };

static const char *const headings[COLUMNS] = {"job",  "member",        "node",   "gpu",
                                              "slot", "sharing_class", "start_s"};

struct held {
    uint32_t words[START]; /* numbers in `words`; the job's is its number in `names` */
    double start_s;
    size_t next; /* the job's next row on the same side */
};

struct job_rows {
    size_t first[2], last[2];
};

struct both_runs {
    struct keys names, words;
    struct held *rows; /* from 1 */
    size_t row_count, row_capacity;
    struct job_rows *jobs;
    size_t job_count, job_capacity;
};

static bool find_columns(const struct records *records, size_t columns[COLUMNS], struct error *err)
{
    const struct cells *cells = &records->cells;
    for (size_t i = 0; i < COLUMNS; i++) {
        columns[i] = 0;
        while (columns[i] < cells->count && !same_text(cell_at(cells, columns[i]), headings[i]))
            columns[i]++;
        if (columns[i] == cells->count)
            return fail_at(err, records->origin, headings[i],
                           "is missing; give a folder that `packsim run --out` wrote");
    }
    return true;
}

static bool add_row(struct both_runs *runs, int side, const struct records *records,
                    const size_t columns[COLUMNS], struct error *err)
{
    const struct cells *cells = &records->cells;
    char *end;
    struct held row = {.start_s = strtod(cell_at(cells, columns[START]), &end)};
    if (*end || !isfinite(row.start_s))
        return fail_at(err, records->origin, headings[START],
                       "is not a number of seconds; write the folder again");
    for (size_t i = 0; i < START; i++)
        row.words[i] =
            keys_add_text(i == JOB ? &runs->names : &runs->words, cell_at(cells, columns[i]));
    if (row.words[JOB] == runs->job_count)
        APPEND(runs->jobs, runs->job_count, runs->job_capacity, (struct job_rows){0});

    struct job_rows *job = &runs->jobs[row.words[JOB]];
    if (job->first[side] == NO_ROW)
        job->first[side] = runs->row_count;
    else
        runs->rows[job->last[side]].next = runs->row_count;
    job->last[side] = runs->row_count;
    APPEND(runs->rows, runs->row_count, runs->row_capacity, row);
    return true;
}

static bool read_side(struct both_runs *runs, int side, struct stream *stream, struct error *err)
{
    SCOPED(records) records = {0};
    size_t columns[COLUMNS] = {0}, width = 0;
    bool read = true;
    struct lines lines;
    lines_init(&lines, stream);
    records_init(&records, lines, ',', (struct splitter){0});
    while (read && records_next(&records, err)) {
        if (width == 0) {
            width = records.cells.count;
            read = find_columns(&records, columns, err);
        } else if (records.cells.count != width) {
            read = fail_at(err, records.origin, NULL,
                           "has %zu cells under %zu headings; write the folder again",
                           records.cells.count, width);
        } else {
            read = add_row(runs, side, &records, columns, err);
        }
    }
    read = read && !records.failed &&
           (width > 0 || fail(err, "%s: is empty; write the folder again", stream_name(stream)));
    return read;
}

/* Sets `rows` to the job's first pair of rows that differ; false if there is none. */
static bool first_difference(const struct both_runs *runs, size_t job, size_t rows[2])
{
    rows[0] = runs->jobs[job].first[0];
    rows[1] = runs->jobs[job].first[1];
    while (rows[0] != NO_ROW && rows[1] != NO_ROW) {
        const struct held *a = &runs->rows[rows[0]], *b = &runs->rows[rows[1]];
        if (a->start_s != b->start_s || memcmp(a->words, b->words, sizeof a->words) != 0)
            break;
        rows[0] = a->next;
        rows[1] = b->next;
    }
    return rows[0] != rows[1];
}

static const char *describe(const struct both_runs *runs, size_t index, bool has_others,
                            struct arena *arena)
{
    static const char *const leads[START] = {[MEMBER] = ", member ",
                                             [NODE] = "",
                                             [GPU] = ", GPU ",
                                             [SLOT] = ", slot ",
                                             [SHARING_CLASS] = ", "};
    static const int order[] = {NODE, GPU, SLOT, SHARING_CLASS, MEMBER};
    if (index == NO_ROW)
        return has_others ? "no such further placement" : "not placed";
    const struct held *row = &runs->rows[index];
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const char *word = runs->words.items[row->words[order[i]]];
        if (*word && !(order[i] == MEMBER && same_text(word, "0")))
            text = arena_format(arena, "%s%s%s", text, leads[order[i]], word);
    }
    return arena_format(arena, "%s, at %.15g s", text, row->start_s);
}

/* The name without the apostrophe that keeps it text in a spreadsheet. */
static const char *plain_name(const char *cell)
{
    size_t marks = strspn(cell, "'");
    return cell + (marks && cell[marks] && strchr("=+-@\t\r", cell[marks]));
}

static void find_earliest(const struct both_runs *runs, struct arena *arena,
                          struct divergence *divergence)
{
    double earliest_s = (double)INFINITY;
    size_t earliest = 0, rows[2];
    for (size_t job = 0; job < runs->job_count; job++) {
        if (!first_difference(runs, job, rows))
            continue;
        double moment_s = fmin(runs->rows[rows[0]].start_s, runs->rows[rows[1]].start_s);
        divergence->jobs++;
        if (moment_s < earliest_s) {
            earliest_s = moment_s;
            earliest = job;
        }
    }
    if (!divergence->jobs)
        return;
    first_difference(runs, earliest, rows);
    divergence->job = arena_text(arena, plain_name(runs->names.items[earliest]));
    divergence->before = describe(runs, rows[0], runs->jobs[earliest].first[0] != NO_ROW, arena);
    divergence->after = describe(runs, rows[1], runs->jobs[earliest].first[1] != NO_ROW, arena);
}

bool divergence_find(struct stream *before, struct stream *after, struct arena *arena,
                     struct divergence *divergence, struct error *err)
{
    struct both_runs runs = {0};
    *divergence = (struct divergence){0};
    APPEND(runs.rows, runs.row_count, runs.row_capacity,
           (struct held){.start_s = (double)INFINITY}); /* NO_ROW */
    bool read = read_side(&runs, 0, before, err) && read_side(&runs, 1, after, err);
    if (read)
        find_earliest(&runs, arena, divergence);
    keys_release(&runs.names);
    keys_release(&runs.words);
    FREE_ALL(runs.rows, runs.jobs);
    return read;
}
