/* How sacct and sinfo lay out a table: fixed widths, or any delimiter with nothing quoted. */
#pragma once

#include "input/table/records.h"

enum { MAX_SLURM_COLUMNS = 256 };

struct slurm_layout {
    char delimiter[8]; /* "" for columns of fixed width */
    bool quoted;       /* it has been through a spreadsheet, and is CSV */
    bool closed;       /* rows end with a delimiter that the headings lack */
    bool ruled;        /* a rule under the header gives the widths */
    size_t width;
    size_t offsets[MAX_SLURM_COLUMNS];
    unsigned char shapes[MAX_SLURM_COLUMNS];
};

/* Looks near the top for a line with one of these headings, "a|b" in lower case, or else in
 * `columns` if that is not NULL. `layout` may be NULL. */
bool slurm_layout_find(const struct stream *stream, const char *columns, const char *headings,
                       struct slurm_layout *layout);

struct splitter slurm_splitter(struct slurm_layout *layout);
