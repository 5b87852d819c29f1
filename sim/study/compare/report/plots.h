/* What the plots of a comparison share. */
#pragma once

#include "study/compare/report/report.h"

enum { MAX_CURVES = 8 };

struct case_plots {
    const struct comparison *comparison;
    const struct comparison_case *one_case;
    struct report_target *target;
    struct arena arena;
};

/* The best few, in the order given, so that a variant keeps its colour from case to case. Returns
 * how many. */
size_t plotted_variants(const struct case_plots *drawing,
                        const struct variant *variants[MAX_CURVES]);

/* The variant's name in a key; or with `names`, what its parts stand for, which may be NULL. */
const char *plot_label(struct case_plots *drawing, const struct variant *variant, bool names);

/* Numbers the chart by its case, and gives it a subtitle. */
bool draw_for_case(struct case_plots *drawing, struct chart *chart, struct error *err);

bool draw_cdfs(struct case_plots *drawing, struct error *err);
