/* What a plan says of money and time. Text that is returned is in the arena, and is "" where there
 * is nothing to say. */
#pragma once

#include "report/files/json.h"
#include "study/plan/report/report.h"

#define HOURS_A_YEAR 8760

/* ---- Buying, renting and limits (money.c) ------------------------------------------------ */

/* "Buy 2 x a for $50,000, and rent up to 3 x b at busy times. That comes to $9 an hour. " */
const char *spending_words(const struct plan *plan, struct arena *arena);
double price_to_pay(const struct offers *offers, const struct node_counts *counts); /* no leases */
const char *rent_span_words(const struct plan *plan, struct arena *arena);          /* a warning */
const char *limits_words(const struct plan *plan, struct arena *arena);
const char *break_even_words(const struct plan *plan, struct arena *arena);
const char *best_heading(const struct plan *plan); /* of the figures shown when there is no plan */
plan_table before_and_after_table;
void money_json(struct json *json, const struct plan *plan);

/* ---- Periods (periods.c) ----------------------------------------------------------------- */

const char *schedule_words(const struct plan *plan, struct arena *arena); /* the answer */
const char *cases_words(const struct plan *plan, struct arena *arena);
plan_table schedule_table, cases_table;
void schedule_json(struct json *json, const struct plan *plan);
bool plot_schedule(const struct plan *plan, struct report_target *target, struct error *err);

/* ---- Remedies and sensitivity (what_if.c) ------------------------------------------------ */

const char *best_remedy_words(const struct plan *plan, struct arena *arena); /* for the answer */
const char *remedies_words(const struct plan *plan, struct arena *arena);    /* if none helps */
const char *sensitivity_words(const struct plan *plan, struct arena *arena); /* its warnings */
plan_table remedies_table, sensitivity_table;
void what_if_json(struct json *json, const struct plan *plan);

/* ---- Shared with those (json.c, plots.c) ------------------------------------------------- */

void json_counts(struct json *json, const char *key, const struct offers *offers,
                 const struct node_counts *counts);
void json_other(struct json *json, const char *key, const struct offers *offers,
                const struct other_purchase *other);
void json_verdict(struct json *json, const struct plan *plan, const struct verdict *verdict);

/* Draws it, and writes its data as NAME.csv. */
bool plan_chart(struct report_target *target, const struct chart *chart, struct error *err);

/* The axis for values up to `most`, and what they are to be divided by. */
struct axis figure_axis(const struct plan *plan, size_t index, double most, double *divisor,
                        struct arena *arena);
