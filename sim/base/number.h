/* Numbers as text: exact for files, and short for people. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* For files. Each appends; a value that is not finite, or TIME_NONE, adds nothing. */
void number_exact(struct buffer *out, double value); /* in the fewest digits that read back as it */
void number_integer(struct buffer *out, int64_t value);
void number_seconds(struct buffer *out, int64_t time_ms); /* "12", "12.5", "-0.001" */

/* For people. Use as printf("%s", human_count(n).text): the text lasts to the end of the statement
 * only. A value that is not finite is "n/a". */
struct human {
    char text[48];
};

struct human human_count(double value);      /* "12,500" */
struct human human_number(double value);     /* "0.0123", "1.5", "12.3", "1,235" */
struct human human_hundredths(double value); /* the same, but "0.01" and "<0.01" */
struct human human_percent(double ratio);    /* "95.4%"; "0%" and "100%" only when exact */
struct human human_duration(double seconds); /* "0 s", "1.5 s", "12 min 5 s", "3 h 20 min", "2 d" */
struct human human_memory(double mib);       /* "512 MiB", "39.5 GiB" */
struct human human_date(int64_t time_ms);    /* "2024-03-01 12:00:00", UTC */
struct human human_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

const char *plural(double count); /* "" or "s" */
