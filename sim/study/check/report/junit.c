#include "report/escape.h"
#include "study/check/report/report.h"

/* An empty `failure` is a pass. `doubt`, which may be NULL, is then what it leaves open. */
static void add_test_case(const struct check *check, const char *name, struct buffer *failure,
                          const char *doubt, struct buffer *out)
{
    buffer_add(out, "    <testcase classname=\"");
    escape_xml(out, check->title ? check->title : "packsim");
    buffer_add(out, "\" name=\"");
    escape_xml(out, name);
    if (failure->length) {
        buffer_add(out, "\">\n      <failure type=\"limit\" message=\"");
        escape_xml(out, failure->text);
        buffer_add(out, "\">");
        escape_xml(out, failure->text);
        buffer_add(out, "</failure>\n    </testcase>\n");
    } else if (doubt) {
        buffer_add(out, "\">\n      <system-out>");
        escape_xml(out, doubt);
        buffer_add(out, "</system-out>\n    </testcase>\n");
    } else {
        buffer_add(out, "\"/>\n");
    }
    buffer_clear(failure);
}

void check_junit(const struct check *check, struct buffer *out)
{
    SCOPED(buffer) text = {0};
    bool diverged = check->must_place_alike && check->divergence.job;
    size_t tests = check->limit_count + check->must_place_alike;
    size_t failures = check->updated ? 0 : check_failures(check) + diverged;
    buffer_format(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<testsuites tests=\"%zu\" failures=\"%zu\">\n"
        "  <testsuite name=\"packsim check\" tests=\"%zu\" failures=\"%zu\" errors=\"0\">\n",
        tests, failures, tests, failures);
    for (size_t i = 0; i < check->limit_count; i++) {
        if (check->limits[i].verdict != TARGET_MET && !check->updated)
            check_say_failure(check, &check->limits[i], &text);
        SCOPED(buffer) doubt = {0};
        check_say_noise(&check->limits[i], &doubt);
        add_test_case(check, check->limits[i].target.text, &text, doubt.text, out);
    }
    if (diverged)
        check_say_divergence(check, &text);
    if (check->must_place_alike)
        add_test_case(check, "every job is placed alike", &text, NULL, out);
    SCOPED(report) report = {0};
    check_full_report(check, &report);
    report_as_text(&report, false, &text);
    buffer_add(out, "    <system-out>");
    escape_xml(out, text.text);
    buffer_add(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
}
