/* Where a search may begin, from the jobs that run together at the peak. */
#include "replay/prepare/prepared_inputs.h"
#include "study/plan/bound/inputs.h"
#include "study/plan/bound/window.h"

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

void estimate_starts(struct bound_inputs *inputs)
{
    find_peak(inputs);
    estimate_ample(inputs);
}
