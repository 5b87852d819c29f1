/* A plan in sentences and figures, the same on the terminal and on the page. Text that is returned
 * is in the arena. */
#pragma once

#include "base/number.h"
#include "study/plan/plan.h"

struct human plan_money(const struct plan *plan, double amount); /* in its currency */

/* What is shown of each verdict: the targets' metrics, or with none the mean wait or turnaround,
 * then the jobs that never start. */
struct plan_figure {
    const char *name;
    enum metric_unit unit;
    const struct target *target; /* or NULL */
};

size_t figure_count(const struct plan *plan);
struct plan_figure figure_at(const struct plan *plan, size_t index);
double figure_value(const struct plan *plan, size_t index, const struct verdict *verdict);

size_t main_figure(const struct plan *plan); /* the first that is no limit on power or space */

/* Its target, or for the last the rule that jobs must start. With neither, `text` is NULL. */
struct target figure_target(const struct plan *plan, size_t index);
struct human limit_words(double limit, enum metric_unit unit);        /* 99.95% is not rounded */
const char *plain_figure_name(const struct plan *plan, size_t index); /* with no jargon */

void add_counted(struct buffer *out, double count, const char *noun); /* "3 nodes" */
const char *goal_words(const struct plan *plan);                      /* "meets the targets" */
struct human demand_words(const struct plan *plan);                   /* what grows: "jobs" */
struct human calendar_span_words(const struct plan *plan);            /* "8 quarters" */

/* "it would take 2 x a, for 9 an hour" */
const char *other_words(const struct plan *plan, const struct offers *offers,
                        const struct other_purchase *other, struct arena *arena);
const char *counts_words(const struct offers *offers, const struct node_counts *counts,
                         struct arena *arena);
/* What is owned, with "and rent" for the rest; or all of it, if the plan owns the same. */
const char *brief_words(const struct plan *plan, const struct node_counts *counts,
                        struct arena *arena);
/* waits.c. Each is "" where there is nothing to say. The first two lead the answer. */
const char *mismatch_words(const struct plan *plan, struct arena *arena);
const char *suspended_words(const struct plan *plan, struct arena *arena);
const char *held_words(const struct plan *plan, struct arena *arena);
bool judges_evictions(const struct plan *plan); /* some target counts the time after one */

const char *answer_words(const struct plan *plan, struct arena *arena);
struct human gap_words(const struct plan *plan); /* "12.5% above", "2.6 times" */
const char *proof_words(const struct plan *plan, struct arena *arena);     /* with offers */
const char *bound_words(const struct plan *plan, struct arena *arena);     /* with offers */
const char *shortfall_words(const struct plan *plan, struct arena *arena); /* with no purchase */
/* "node", or "rack" or "node or rack" by what the plan buys. */
const char *unit_words(const struct plan *plan);

/* The nodes or domains of the worst outage, in the arena. */
const char **worst_names(const struct plan *plan, size_t *count, struct arena *arena);
const char *worst_words(const struct plan *plan, struct arena *arena); /* "a, b and 3 more" */

/* What another assumption would come to; "" if that was not asked, or changes nothing. */
const char *other_growth_words(const struct plan *plan, struct arena *arena);
const char *row_order_words(const struct plan *plan, struct arena *arena);

const char *headroom_words(const struct plan *plan, struct arena *arena); /* with a cluster */
const char *repack_words(const struct plan *plan, struct arena *arena);
const char *verified_words(const struct plan *plan, struct arena *arena);

/* notices.c. These bear on the assumptions too. */
bool chooses_between_models(const struct plan *plan); /* with no speeds to tell them apart */
bool outages_are_sampled(const struct plan *plan);
bool has_target_on(const struct plan *plan, const char *word); /* in its metric's name */

const char *growth_mode_name(enum growth_mode mode);
const char *bound_method_name(enum bound_method method); /* NULL for BOUND_NONE */
