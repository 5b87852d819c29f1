/* The only code that starts gnuplot. It runs a fixed script of plots/ on numbers alone: each text
 * goes in as a stand-in of the same width, and is put into the SVG afterwards. */
#pragma once

#include "base/containers/keys.h"
#include "report/files/folder.h"

/* The variables and data of one plot. A zeroed one is empty. Names are our own literals, and may
 * be elements of an array: "label[3]". */
struct gnuplot {
    struct buffer input;
    struct keys texts;
};

void gnuplot_number(struct gnuplot *plot, const char *name, double value);
void gnuplot_text(struct gnuplot *plot, const char *name, const char *text, size_t most_width);
void gnuplot_array(struct gnuplot *plot, const char *name, size_t count); /* indexed from 1 */
const char *gnuplot_element(struct arena *arena, const char *array, size_t index); /* from 0 */

/* The block $NAME_NUMBER: begin, rows, end. A row of no values breaks a line. */
void gnuplot_begin_data(struct gnuplot *plot, const char *name, size_t number);
void gnuplot_row(struct gnuplot *plot, const double *values, size_t count);
void gnuplot_end_data(struct gnuplot *plot);

enum gnuplot_outcome {
    GNUPLOT_DREW,
    GNUPLOT_MISSING,
    GNUPLOT_FAILED,    /* `err` says why, */
    GNUPLOT_UNWRITABLE /* and here too */
};

/* Runs plots/common.gp and then `script` ("plots/bars.gp"), and appends the SVG. */
enum gnuplot_outcome gnuplot_run(struct gnuplot *plot, const char *script, struct folder *folder,
                                 struct buffer *svg, struct error *err);
void gnuplot_release(struct gnuplot *plot);
