/* All that `inspect` prints. */
#pragma once

#include "report/report.h"
#include "study/inspect/inspection.h"

void inspection_report(const struct inspection *inspection, struct report *report);
void inspection_json(const struct inspection *inspection, struct buffer *out);
