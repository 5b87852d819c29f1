/* Where a search may begin, from the jobs that run together at the peak. */
#include "replay/prepare/prepared_inputs.h"
#include "study/plan/bound/inputs.h"
#include "study/plan/bound/window.h"

/* An offer that holds a shape for 1% more than the best gets under a third as much of its cost. */
#define SHARPNESS 120

/* Fills `mean`. */
static void find_peak(struct bound_inputs *inputs)
{
    struct plan_demand *demand = &inputs->demand;
    weigh_shapes(inputs, BY_GPU);
    for (size_t j = 0; j < demand->job_count; j++) {
        const struct prepared_inputs *prepared = inputs->prepared;
        demand->jobs[j].stays_put = true;
        /* The demand has an elastic job at its minimum, and more nodes would still speed it up. */
        if (prepared->rows && prepared->rows[j].least)
            demand->jobs[j].members *=
                (double)prepared->inputs.workload->jobs[j].replicas / prepared->rows[j].least;
    }
    struct window peak;
    window_find(&peak, demand, (struct deadline){0}, inputs->weights);
    window_weight(demand, &peak, inputs->weights, inputs->mean);
}

static void estimate_ample(struct bound_inputs *inputs)
{
    const struct plan_demand *demand = &inputs->demand;
    for (size_t i = 0; i < inputs->offers->count; i++) {
        double nodes = 0;
        for (size_t s = 0; s < demand->shape_count; s++)
            if (inputs->bins[i].most[s] > 0)
                nodes += inputs->mean[s] / inputs->bins[i].most[s];
        nodes =
            fmin(ceil(nodes * 1.25 / inputs->offers->items[i].nodes) + 1 + inputs->problem->spare,
                 MAX_NODES);
        uint32_t *ample = &inputs->bound->ample.counts[i];
        *ample = nodes > *ample ? (uint32_t)nodes : *ample;
    }
}

static double members_for_price(const struct bound_inputs *inputs, size_t offer, size_t shape)
{
    return inputs->bins[offer].most[shape] / fmax(inputs->bins[offer].price, 1);
}

/* The cheapest for the shape of those that cannot run out. If all can, the dearest, so that any may
 * be called on. MAX_OFFERS if none holds it. */
static size_t offer_for_shape(const struct bound_inputs *inputs, size_t shape)
{
    size_t cheapest = MAX_OFFERS, dearest = MAX_OFFERS;
    double most = 0, least = HUGE_VAL;
    for (size_t i = 0; i < inputs->offers->count; i++) {
        double members = members_for_price(inputs, i, shape);
        uint32_t supply = inputs->offers->items[i].supply;
        if (members > most && supply >= inputs->bound->ample.counts[i]) {
            most = members;
            cheapest = i;
        }
        if (members > 0 && members < least && supply > 0) {
            least = members;
            dearest = i;
        }
    }
    return cheapest != MAX_OFFERS ? cheapest : dearest;
}

static void share_promise(const struct bound_inputs *inputs, size_t shape, size_t chosen)
{
    double best = members_for_price(inputs, chosen, shape), shares[MAX_OFFERS], total = 0;
    for (size_t i = 0; i < inputs->offers->count; i++) {
        shares[i] = pow(fmin(members_for_price(inputs, i, shape) / best, 1), SHARPNESS);
        total += shares[i];
    }
    for (size_t i = 0; i < inputs->offers->count; i++)
        inputs->bound->promise[i] += inputs->mean[shape] / best * shares[i] / total;
}

static void choose_by_shape(struct bound_inputs *inputs)
{
    double nodes[MAX_OFFERS] = {0};
    for (size_t s = 0; s < inputs->demand.shape_count; s++) {
        size_t chosen = offer_for_shape(inputs, s);
        if (chosen == MAX_OFFERS)
            continue;
        nodes[chosen] += inputs->mean[s] / inputs->bins[chosen].most[s];
        share_promise(inputs, s, chosen);
    }
    for (size_t i = 0; i < inputs->offers->count; i++) {
        uint32_t *count = &inputs->bound->by_shape.counts[i];
        *count = MAX(*count, offer_units(&inputs->offers->items[i], nodes[i]));
    }
}

void estimate_starts(struct bound_inputs *inputs)
{
    find_peak(inputs);
    estimate_ample(inputs);
    choose_by_shape(inputs);
}
