#include "model/metrics/distribution.h"

/* About a tenth apart, and with 1, 2, 5, 10 and 30 minutes and 1 and 2 hours among them. */
static const int64_t leading_digits[STEPS_PER_DECADE + 1] = {10, 11, 12, 13, 14, 15, 16, 18, 20,
                                                             22, 24, 27, 30, 33, 36, 40, 45, 50,
                                                             55, 60, 66, 72, 80, 90, 100};

void distribution_add(struct histogram *distribution, int64_t thousandths)
{
    size_t step = thousandths > 0;
    int64_t scale = 1;
    thousandths = MIN(thousandths, INT64_C(1000000000000000000));
    for (; thousandths > 100 * scale; scale *= 10)
        step += STEPS_PER_DECADE;
    for (const int64_t *digits = leading_digits; *digits * scale < thousandths; digits++)
        step++;
    distribution->jobs[step]++;
}

double distribution_step(size_t step)
{
    if (!step)
        return 0;
    size_t decade = (step - 1) / STEPS_PER_DECADE;
    return (double)leading_digits[(step - 1) % STEPS_PER_DECADE] * pow(10, (double)decade) / 1000;
}
