/* A file format. The build registers each `format_NAME` defined by sim/input/formats/NAME.c. */
#pragma once

#include "input/input.h"
#include "input/io/stream.h"
#include "input/native/job_rows.h"
#include "input/native/node_rows.h"

#define MAPPING(fields) .mapping = (fields), .mapping_count = COUNT_OF(fields)

enum input_kind { INPUT_CLUSTER, INPUT_WORKLOAD, INPUT_QUEUES, INPUT_EVENTS };

enum likeness { UNLIKE, POSSIBLE, LIKELY, CERTAIN };

struct format {
    const char *name;
    const char *summary;

    /* For a table that maps onto our columns. These can take the place of the functions below. */
    const struct node_dialect *nodes;
    const struct job_dialect *jobs;

    /* Judges by stream_head. Of the formats that read this kind of input, the likeliest does. */
    enum likeness (*recognise)(const struct stream *stream, enum input_kind kind,
                               const struct read_options *options);

    /* NULL for what the format does not hold. The caller sets `source`, and links the queues. A
     * reader that opens further files leaves their digest in `source.digest`. */
    bool (*read_cluster)(struct stream *stream, const struct read_options *options,
                         struct cluster *cluster, struct error *err);
    bool (*read_workload)(struct stream *stream, const struct read_options *options,
                          struct workload *workload, struct error *err);
    bool (*read_queues)(struct stream *stream, const struct read_options *options,
                        struct queue_tree *tree, struct error *err);
    bool (*read_events)(struct stream *stream, const struct read_options *options,
                        struct node_events *events, struct error *err);
};

size_t format_count(void);
const struct format *format_at(size_t index);
enum likeness format_likeness(const struct format *format, const struct stream *stream,
                              enum input_kind kind, const struct read_options *options);
