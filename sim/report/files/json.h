/* Writes indented JSON into a buffer: `struct json json = {.out = &buffer};`. `key` is NULL for the
 * outermost value and inside an array. Closing the outermost value ends the line. */
#pragma once

#include "model/metrics/metrics.h"
#include "model/notices.h"
#include "model/source.h"

struct json {
    struct buffer *out;
    unsigned depth;  /* at most 63 */
    uint64_t arrays; /* a bit for each open value, the innermost lowest: is it an array? */
    bool has_items;
    bool one_line;
};

void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
void json_end(struct json *json); /* of either */

void json_text(struct json *json, const char *key, const char *text); /* null for NULL */
void json_number(struct json *json, const char *key, double value);   /* null unless finite */
void json_positive(struct json *json, const char *key, double value); /* null unless above 0 */
void json_integer(struct json *json, const char *key, int64_t value);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_bool(struct json *json, const char *key, bool value);

/* Adds the metrics to the open object, nested by their paths. */
void json_metrics(struct json *json, const struct metrics *metrics);

/* [{code, message}] */
void json_notices(struct json *json, const char *key, const struct notices *notices);

/* {file, format, digest}, the file by its base name; null for NULL. */
void json_source(struct json *json, const char *key, const struct source *source);
