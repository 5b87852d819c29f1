/* All that `inspect` prints. */
#ifndef STUDY_INSPECT_REPORT_REPORT_H
#define STUDY_INSPECT_REPORT_REPORT_H

#include "report/report.h"
#include "study/inspect/inspection.h"

void inspection_report(const struct inspection *inspection, struct report *report);
void inspection_json(const struct inspection *inspection, struct buffer *out);

#endif
