/* Printing the numbers exactly costs a fair part of a short run, so threads share that too. */
#include "study/compare/report/report.h"

#include "base/number.h"
#include "base/parallel.h"
#include "report/escape.h"

enum { ROWS_PER_PIECE = 16, PIECES_AT_ONCE = 256 };

static const enum sweep_axis leading_axes[] = {AXIS_WORKLOAD, AXIS_CLUSTER, AXIS_SHARING,
                                               AXIS_POLICY,   AXIS_QUEUE,   AXIS_LOAD};

/* These follow the seed, where they are given. */
static const enum sweep_axis optional_axes[] = {AXIS_SYSTEM,     AXIS_LOCALITY,  AXIS_ESTIMATES,
                                                AXIS_DEFRAGMENT, AXIS_MOVE_COST, AXIS_PREEMPT_COST};

struct printing {
    const struct comparison *comparison;
    size_t first_run;
    struct buffer pieces[PIECES_AT_ONCE];
};

static void add_headings(const struct comparison *comparison, struct buffer *out)
{
    const struct keys *columns = &comparison->records->columns;
    for (size_t i = 0; i < COUNT_OF(leading_axes); i++)
        buffer_format(out, "%s,", sweep_axis_name(leading_axes[i]));
    buffer_add(out, "seed");
    for (size_t i = 0; i < COUNT_OF(optional_axes); i++)
        if (sweep_label(comparison->sweep, 0, optional_axes[i]))
            buffer_format(out, ",%s", sweep_axis_name(optional_axes[i]));
    const struct fields *varied = &sweep_value(comparison->sweep, 0, AXIS_OPTIONS)->varied;
    for (size_t i = 0; i < varied->count; i++) {
        buffer_add(out, ",");
        escape_csv(out, varied->items[i].name);
    }
    for (size_t i = 0; i < columns->count; i++) {
        buffer_add(out, ",");
        escape_csv(out, columns->items[i]);
    }
    buffer_add(out, "\n");
}

static void add_row(const struct comparison *comparison, size_t run, struct buffer *out)
{
    const struct sweep *sweep = comparison->sweep;
    size_t cell = run / sweep->seed_count;
    for (size_t i = 0; i < COUNT_OF(leading_axes); i++) {
        escape_csv(out, comparison_label(comparison, cell, leading_axes[i]));
        buffer_add(out, ",");
    }
    number_integer(out, (int64_t)sweep->seeds[run % sweep->seed_count]);
    for (size_t i = 0; i < COUNT_OF(optional_axes); i++) {
        if (!sweep_label(sweep, cell, optional_axes[i]))
            continue;
        buffer_add(out, ",");
        escape_csv(out, sweep_label(sweep, cell, optional_axes[i]));
    }
    const struct fields *varied = &sweep_value(sweep, cell, AXIS_OPTIONS)->varied;
    for (size_t i = 0; i < varied->count; i++) {
        buffer_add(out, ",");
        escape_csv(out, varied->items[i].value);
    }
    for (uint32_t column = 0; column < comparison->records->columns.count; column++) {
        buffer_add_n(out, ",", 1);
        number_exact(out, run_log_value(comparison->records, run, column));
    }
    buffer_add(out, "\n");
}

static bool print_piece(void *context, size_t piece)
{
    struct printing *printing = context;
    struct buffer text = printing->pieces[piece]; /* its neighbours share a cache line */
    size_t first = printing->first_run + piece * ROWS_PER_PIECE;
    size_t count = printing->comparison->records->count;
    for (size_t run = first; run < first + ROWS_PER_PIECE && run < count; run++)
        add_row(printing->comparison, run, &text);
    printing->pieces[piece] = text;
    return true;
}

bool write_runs_csv(const struct comparison *comparison, unsigned threads, struct folder *folder,
                    struct error *err)
{
    FILE *file = folder_begin(folder, "runs.csv", err);
    if (!file)
        return false;
    struct printing printing = {.comparison = comparison};
    add_headings(comparison, &printing.pieces[0]);
    for (; printing.first_run < comparison->records->count;
         printing.first_run += PIECES_AT_ONCE * ROWS_PER_PIECE) {
        parallel_for(PIECES_AT_ONCE, threads, print_piece, &printing);
        for (size_t i = 0; i < PIECES_AT_ONCE; i++) {
            fwrite(buffer_text(&printing.pieces[i]), 1, printing.pieces[i].length, file);
            buffer_release(&printing.pieces[i]);
        }
    }
    return folder_end(folder, err);
}
