#include "model/result.h"

#include <stdlib.h>

void result_release(struct result *result)
{
    metrics_release(&result->metrics);
    metrics_release(&result->work);
    notices_release(&result->notices);
    free(result->outcomes);
    free(result->placements);
    free(result->samples);
    free(result->queue_gpus);
    free(result->device_mean);
    *result = (struct result){0};
}
