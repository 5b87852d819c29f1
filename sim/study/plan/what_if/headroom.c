#include "study/plan/what_if/headroom.h"

#include "base/progress/progress.h"
#include "study/plan/growth.h"

enum { MAX_HEADROOM_JOBS = 4000000 };

static bool try_growth(const struct plan_problem *problem, double growth, struct headroom *headroom,
                       struct error *err)
{
    struct grown_cases grown;
    struct plan_problem larger = *problem;
    struct growth_point point = {.growth = growth};
    bool ok = cases_grow(&grown, problem, growth, err);
    larger.cases = grown.cases;
    ok = ok && plan_evaluate(&larger, problem->inputs.cluster,
                             (struct evaluation_options){.threads = problem->threads},
                             &point.verdict, err);
    cases_release(&grown);

    size_t at = headroom->count++;
    for (; at > 0 && headroom->points[at - 1].growth > growth; at--)
        headroom->points[at] = headroom->points[at - 1];
    headroom->points[at] = point;
    *(point.verdict.met ? &headroom->holds_to : &headroom->misses_at) = growth;
    return ok;
}

bool headroom_find(const struct plan_problem *problem, struct headroom *headroom, struct error *err)
{
    static const double steps[] = {1, 1.1, 1.25, 1.5, 2, 3, 4, 6, 10};
    double jobs = (double)problem->cases[0].workload->count;
    progress_update(-1, "how far the cluster can grow");
    *headroom = (struct headroom){.holds_to = NAN, .misses_at = NAN};
    for (size_t i = 0; i < COUNT_OF(steps) && isnan(headroom->misses_at); i++)
        if ((i == 0 || jobs * steps[i] <= MAX_HEADROOM_JOBS) &&
            !try_growth(problem, steps[i], headroom, err))
            return false;
    while (headroom->misses_at - headroom->holds_to > 0.0101 * headroom->holds_to) {
        double middle = round(50 * (headroom->holds_to + headroom->misses_at)) / 100;
        if (!try_growth(problem, middle, headroom, err))
            return false;
    }
    return true;
}
