/* A level and its integral over time, brought up to date only when the level changes. */
#ifndef SIM_REPLAY_STATS_GAUGE_H
#define SIM_REPLAY_STATS_GAUGE_H

#include <stdint.h>

/* A zeroed gauge has always stood at 0. */
struct gauge {
    int64_t level;
    int64_t since_ms;
    double area;   /* up to since_ms */
    double window; /* the area within the window of the means, once that has closed */
};

static inline double gauge_area(const struct gauge *gauge, int64_t now_ms)
{
    return gauge->area + (double)gauge->level * (double)(now_ms - gauge->since_ms);
}

static inline void gauge_add(struct gauge *gauge, int64_t now_ms, int64_t change)
{
    if (now_ms != gauge->since_ms) {
        gauge->area = gauge_area(gauge, now_ms);
        gauge->since_ms = now_ms;
    }
    gauge->level += change;
}

enum window_edge { WINDOW_OPENS = -1, WINDOW_CLOSES = 1 };

static inline void gauge_mark(struct gauge *gauge, int64_t now_ms, enum window_edge edge)
{
    gauge->window += edge * gauge_area(gauge, now_ms);
}

#endif
