#include "model/result.h"

void result_release(struct result *result)
{
    metrics_release(&result->metrics);
    metrics_release(&result->work);
    notices_release(&result->notices);
    FREE_ALL(result->outcomes, result->placements, result->samples, result->queue_gpus,
             result->device_mean);
    *result = (struct result){0};
}
