/* What the readers of public traces share. Each maps its headings onto our columns. */
#pragma once

#include "input/format.h"
#include "input/native/job_rows.h"
#include "input/native/node_rows.h"

#define MAPPING(fields) .mapping = (fields), .mapping_count = COUNT_OF(fields)

/* CERTAIN if the file has these headings, as for has_headings, and the user gave no mapping. */
static inline enum likeness trace_likeness(const struct stream *stream,
                                           const struct read_options *options, const char *keys)
{
    return !options->mapping.count && has_headings(stream, options->columns, keys) ? CERTAIN
                                                                                   : UNLIKE;
}
