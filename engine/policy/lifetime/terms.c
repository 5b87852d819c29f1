#include "policy/lifetime/terms.h"

#include <float.h>

/* Times, in typical durations. The near future counts most: a wait of t weighs log(1 + t / knee).
 * A job of the middle length is neither short nor long. */
#define DEVICE_KNEE 0.06
#define NODE_KNEE 0.09
#define MIDDLE 0.35
#define ENDLESS 100
/* With no estimate, a job is placed as if it were long, since the long ones do the harm. A tenant
 * is taken to stay for as long as it has, and this much more. */
#define UNKNOWN_JOB 2
#define UNKNOWN_TENANT 0.2
/* Ends are then poor guides, so keeping nodes free counts this many times. */
#define UNKNOWN_CAUTION 2.5
/* A tenant that has outstayed its estimate is taken to stay for this part of the excess again. */
#define OVERDUE 0.35

/* Weights for a job of the middle length. With a slope s, the longest jobs have e^s times that,
 * and the shortest e^-s. */
#define WASTE 0.9
#define WASTE_SLOPE 1
#define LATER 0.5
#define OVERHANG 0.1
#define OVERHANG_SLOPE 0.4
#define SLACK 0.09
#define PACKING 0.12
#define SCARCITY 1
#define SCARCITY_SLOPE 1.1
/* A set's price is halved when it has this many idle devices. */
#define SCARCITY_KNEE 2.5
/* A class's price for each unit of pressure: a part that jobs of several devices always have, and
 * one that is divided by the nodes where it fits, plus ROOM_KNEE. */
#define ROOM 0.5
#define LAST_ROOM_SEVERAL 7
#define LAST_ROOM_ONE 2.5
#define ROOM_KNEE 1

/* In a fill. Each set is taken to have this part of its devices free besides, which keeps prices
 * calm when little is left. */
#define FILL_SCARCITY 0.7
#define FILL_CUSHION 0.02

/* A duration or an end, as the policy takes it. */
static int64_t believed_ms(const struct lt_terms *terms, int64_t estimate_ms)
{
    return terms->ignores_estimates && lt_is_finite(estimate_ms) ? PS_UNKNOWN_MS : estimate_ms;
}

double ps_lt_time_left_ms(const struct lt_terms *terms, const struct ps_tenant *tenant,
                          int64_t now_ms)
{
    if (believed_ms(terms, tenant->end_ms) == PS_UNKNOWN_MS)
        return UNKNOWN_TENANT * terms->typical_ms + (double)(now_ms - tenant->start_ms);
    double left_ms = (double)tenant->end_ms - (double)now_ms;
    return left_ms >= 0 ? left_ms : -OVERDUE * left_ms;
}

static double device_time(const struct lt_terms *terms, double ms)
{
    return log(1 + ms / (DEVICE_KNEE * terms->typical_ms));
}

double ps_lt_sharing_cost(const struct lt_terms *terms, double busy_ms)
{
    if (busy_ms < terms->duration_ms)
        return terms->overhang * (1 - device_time(terms, busy_ms) / terms->whole_stay);
    return terms->slack * (busy_ms - terms->duration_ms) / (busy_ms + MIDDLE * terms->typical_ms);
}

static void set_times(struct lt_terms *terms, const struct lt_durations *durations,
                      int64_t duration_ms, int64_t now_ms)
{
    terms->typical_ms = durations->typical_ms > 0 ? durations->typical_ms
                                                  : (double)MAX(MAX(duration_ms, now_ms), 1);
    terms->duration_ms = duration_ms == PS_UNKNOWN_MS   ? UNKNOWN_JOB * terms->typical_ms
                         : duration_ms == PS_ENDLESS_MS ? ENDLESS * terms->typical_ms
                                                        : (double)MAX(duration_ms, 1);
    terms->whole_stay = MAX(device_time(terms, terms->duration_ms), DBL_MIN);

    double knee_ms = NODE_KNEE * terms->typical_ms;
    double half_step = pow(1 + terms->duration_ms / knee_ms, 0.5 / LT_STEPS), grown = half_step;
    for (int step = 0; step < LT_STEPS; step++) {
        terms->step_ms[step] = knee_ms * (grown - 1);
        grown *= half_step * half_step;
    }
}

static double set_demand(const struct lt_set *set, const struct lt_durations *durations)
{
    double demand = 0;
    for (int size = 0; size < LT_SIZES; size++)
        demand += set->demand[size] * durations->stay[size];
    return demand;
}

/* As least-waste's pressure, but over what is free now and not over the empty fleet. */
static void price_fill(struct lt_terms *terms, double weight, const struct lt_wants *wants,
                       const struct lt_durations *durations, const struct ps_cluster *cluster)
{
    const struct lt_supply *supply = ps_lt_census_supply(cluster);
    double all_free = (double)supply->all_free;
    double cushion = FILL_CUSHION * (double)ps_cluster_totals(cluster)->capacity;
    for (uint32_t id = 0; id < wants->set_count; id++) {
        const struct lt_set *set = &wants->sets[id];
        double part =
            ((double)supply->set_free[id] + cushion * set->capacity) / (all_free + cushion);
        terms->set_prices[id] = weight * set_demand(set, durations) / part;
    }
}

static void price_sets(struct lt_terms *terms, double weight, const struct lt_wants *wants,
                       const struct lt_durations *durations, const struct lt_supply *supply)
{
    for (uint32_t id = 0; id < wants->set_count; id++) {
        const struct lt_set *set = &wants->sets[id];
        double idle = (double)supply->set_idle[id] / (double)PS_GPU;
        terms->set_prices[id] =
            weight * set_demand(set, durations) / (set->capacity * (1 + idle / SCARCITY_KNEE));
    }
}

static void price_classes(struct lt_terms *terms, double weight, const struct lt_wants *wants,
                          const struct lt_durations *durations, const struct lt_supply *supply)
{
    for (uint32_t id = 0; id < wants->class_count; id++) {
        const struct lt_class *jobs = &wants->classes[id];
        double rarity = 1 / (ROOM_KNEE + (double)supply->class_nodes[id]);
        double price =
            jobs->devices > 1 ? ROOM + LAST_ROOM_SEVERAL * rarity : LAST_ROOM_ONE * rarity;
        terms->class_prices[id] = weight * price * jobs->pressure * durations->stay[jobs->size];
    }
}

void ps_lt_terms_set(struct lt_terms *terms, const double counts[LT_TERM_COUNT],
                     const struct lt_wants *wants, const struct lt_history *history,
                     const struct ps_moment *moment)
{
    terms->ignores_estimates = ps_lt_estimates_mislead(history);
    const struct lt_durations *durations =
        terms->ignores_estimates || history->estimated.typical_ms == 0 ? &history->observed
                                                                       : &history->estimated;
    int64_t duration_ms = believed_ms(terms, moment->job->duration_ms);
    terms->is_fill = duration_ms == PS_ENDLESS_MS && durations->typical_ms == 0;
    if (terms->is_fill) {
        price_fill(terms, counts[LT_SCARCITY] * FILL_SCARCITY, wants, durations, moment->cluster);
        return;
    }
    set_times(terms, durations, duration_ms, moment->now_ms);
    double middle_ms = MIDDLE * terms->typical_ms;
    double length = (terms->duration_ms - middle_ms) / (terms->duration_ms + middle_ms);
    double caution = duration_ms == PS_UNKNOWN_MS ? UNKNOWN_CAUTION : 1;
    terms->waste = WASTE * exp(WASTE_SLOPE * length);
    terms->later = counts[LT_LATER] * LATER;
    terms->overhang = counts[LT_SHARING] * OVERHANG * exp(OVERHANG_SLOPE * length);
    terms->slack = counts[LT_SHARING] * SLACK;
    terms->packing = counts[LT_PACKING] * PACKING * caution;

    const struct lt_supply *supply = ps_lt_census_supply(moment->cluster);
    price_classes(terms, counts[LT_ROOM] * caution, wants, durations, supply);
    price_sets(terms, counts[LT_SCARCITY] * SCARCITY * exp(SCARCITY_SLOPE * length), wants,
               durations, supply);
}
