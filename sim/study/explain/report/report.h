/* All that `explain` prints. */
#pragma once

#include "report/files/json.h"
#include "report/report.h"
#include "study/explain/explain.h"

void explanation_report(const struct explanation *explanation, struct report *report);
void explanation_json(const struct explanation *explanation, struct buffer *out);

/* ---- What the two share ---- */

void explanation_answer(const struct explanation *explanation, struct buffer *out);

/* For an explanation that `was_followed`. */
void pending_answer(const struct explanation *explanation, struct buffer *out);
void pending_report(const struct explanation *explanation, struct report *report);
void pending_json(const struct explanation *explanation, struct json *json);

static inline const char *member_stop_name(int stop)
{
    return stop == STOP_OFFLINE  ? "offline"
           : stop == STOP_NO_GPU ? "no_gpu"
           : stop == PS_FITS     ? "fits_one_member"
                                 : ps_reason_name((enum ps_reason)stop);
}

/* The nodes that got furthest come first. */
static inline int stop_at(int place)
{
    return place == 0 || place >= PS_ALL_REASONS ? place : PS_ALL_REASONS - place;
}

static inline double seconds_of(int64_t time_ms)
{
    return time_ms == TIME_NONE ? (double)NAN : (double)time_ms / 1000;
}

static inline double gpus_of(int64_t share)
{
    return (double)share / (double)PS_GPU;
}

static inline double waited_s(const struct outcome *outcome)
{
    return outcome->start_ms == TIME_NONE ? (double)NAN
                                          : seconds_of(outcome->start_ms - outcome->arrival_ms);
}
