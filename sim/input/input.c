#include "input/input.h"

#include "input/build.h"
#include "input/format.h"
#include "input/native/near_misses.h"
#include "input/native/schedule_tables.h"

#define ENTRY(name) extern const struct format format_##name;
#include "formats.inc"
#undef ENTRY

#define ENTRY(name) &format_##name,
static const struct format *const formats[] = {
#include "formats.inc"
};

static const char *const kind_names[] = {[INPUT_CLUSTER] = "nodes",
                                         [INPUT_WORKLOAD] = "jobs",
                                         [INPUT_QUEUES] = "queues",
                                         [INPUT_EVENTS] = "events"};
static const char *const kind_options[] = {[INPUT_CLUSTER] = "--cluster",
                                           [INPUT_WORKLOAD] = "--workload",
                                           [INPUT_QUEUES] = "--queues",
                                           [INPUT_EVENTS] = "--events"};

size_t format_count(void)
{
    return COUNT_OF(formats);
}

const struct format *format_at(size_t index)
{
    return formats[index];
}

static bool format_holds(const struct format *format, enum input_kind kind)
{
    return kind == INPUT_CLUSTER    ? format->nodes || format->read_cluster
           : kind == INPUT_WORKLOAD ? format->jobs || format->read_workload
           : kind == INPUT_QUEUES   ? format->read_queues != NULL
                                    : format->read_events != NULL;
}

/* One input while it is read. */
struct reading {
    struct stream *stream;
    const struct format *format;
    const char *path, *encoding;
};

static bool choose_by_name(struct reading *reading, enum input_kind kind, const char *name,
                           struct error *err)
{
    SCOPED(buffer) names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!format_holds(formats[i], kind))
            continue;
        if (same_any_case(formats[i]->name, name))
            reading->format = formats[i];
        buffer_format(&names, "%s%s", names.length ? ", " : "", formats[i]->name);
    }
    return reading->format || fail(err, "\"%.60s\" is not a format of %s; write one of %s", name,
                                   kind_names[kind], names.text);
}

/* A trace is known by its headings, unless the user has given a mapping of their own. */
enum likeness format_likeness(const struct format *format, const struct stream *stream,
                              enum input_kind kind, const struct read_options *options)
{
    if (!format_holds(format, kind))
        return UNLIKE;
    if (format->recognise)
        return format->recognise(stream, kind, options);
    const char *keys = kind == INPUT_CLUSTER ? format->nodes->headings : format->jobs->headings;
    return !options->mapping.count && has_headings(stream, options->columns, keys) ? CERTAIN
                                                                                   : UNLIKE;
}

static const struct format *likeliest(const struct stream *stream, enum input_kind kind,
                                      const struct read_options *options, enum likeness *likeness)
{
    const struct format *best = NULL;
    *likeness = UNLIKE;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        enum likeness own = format_likeness(formats[i], stream, kind, options);
        if (own > *likeness) {
            best = formats[i];
            *likeness = own;
        }
    }
    return best;
}

/* The first other kind of input that the stream is likely to be; `likeness` says whether any is. */
static enum input_kind likeliest_other_kind(const struct stream *stream, enum input_kind kind,
                                            const struct read_options *options,
                                            enum likeness *likeness)
{
    for (enum input_kind other = 0; other <= INPUT_EVENTS; other++)
        if (other != kind && likeliest(stream, other, options, likeness) && *likeness >= LIKELY)
            return other;
    return kind;
}

static bool choose_by_content(struct reading *reading, enum input_kind kind,
                              const struct read_options *options, struct error *err)
{
    struct origin origin = {.file = stream_name(reading->stream)};
    enum likeness likeness = UNLIKE;
    reading->format = likeliest(reading->stream, kind, options, &likeness);
    if (options->columns || options->mapping.count)
        likeness = CERTAIN;
    enum likeness other_likeness = UNLIKE;
    enum input_kind other =
        likeness <= POSSIBLE ? likeliest_other_kind(reading->stream, kind, options, &other_likeness)
                             : kind;
    if (MAX(likeness, other_likeness) < CERTAIN &&
        !refuse_near_miss(reading->stream, likeness == LIKELY, err))
        return false;
    if (other_likeness >= LIKELY)
        return fail_at(err, origin, NULL, "holds %s, not %s; give it as %s", kind_names[other],
                       kind_names[kind], kind_options[other]);
    return reading->format ||
           fail_at(err, origin, NULL, "is in no known format of %s; see `packsim list formats`",
                   kind_names[kind]);
}

static bool begin(struct reading *reading, enum input_kind kind, const struct read_options *options,
                  struct error *err)
{
    reading->encoding = options->encoding;
    reading->stream = stream_open(reading->path, options->encoding, err);
    if (!reading->stream)
        return false;
    return options->format ? choose_by_name(reading, kind, options->format, err)
                           : choose_by_content(reading, kind, options, err);
}

static bool finish(struct reading *reading, bool ok, struct source *source, struct notices *notices)
{
    if (ok) {
        uint64_t own = stream_digest(reading->stream), included = source->digest;
        source->path = stream_name(reading->stream);
        source->format = reading->format->name;
        source->digest = included ? hash_bytes(own, &included, sizeof included) : own;
    }
    const char *converted = ok ? stream_other_encoding(reading->stream) : NULL;
    if (converted && same_text(converted, reading->encoding))
        notices_add(notices, "Encoding",
                    "%s was read as %.40s, as --encoding holds for every file; if this one is "
                    "UTF-8, its names are wrong, so convert the others instead",
                    base_name(source->path), reading->encoding);
    else if (converted)
        notices_add(notices, "NotUtf8",
                    "%s is not UTF-8, and was read as Windows-1252; if names look wrong, give "
                    "--encoding, or save it as UTF-8",
                    base_name(source->path));
    stream_close(reading->stream);
    return ok;
}

static bool refuse_none(const struct reading *reading, enum input_kind kind, struct error *err)
{
    return fail_at(err, (struct origin){.file = stream_name(reading->stream)}, NULL,
                   "lists no %s; add a row below the header, or check the command that wrote it",
                   kind_names[kind]);
}

bool read_cluster(const char *path, const struct read_options *options, struct cluster *cluster,
                  struct error *err)
{
    struct reading reading = {.path = path};
    bool ok = begin(&reading, INPUT_CLUSTER, options, err) &&
              (reading.format->nodes
                   ? read_node_table(reading.stream, options, reading.format->nodes, cluster, err)
                   : reading.format->read_cluster(reading.stream, options, cluster, err)) &&
              (cluster->count || refuse_none(&reading, INPUT_CLUSTER, err));
    if (ok)
        build_device_notices(cluster, options->catalogue);
    return finish(&reading, ok, &cluster->source, &cluster->notices);
}

bool read_workload(const char *path, const struct read_options *options, struct workload *workload,
                   struct error *err)
{
    struct reading reading = {.path = path};
    bool ok = begin(&reading, INPUT_WORKLOAD, options, err) &&
              (reading.format->jobs
                   ? read_job_table(reading.stream, options, reading.format->jobs, workload, err)
                   : reading.format->read_workload(reading.stream, options, workload, err));
    if (ok && !workload->count && !(options->running_pods && workload->skipped_count))
        notices_add(&workload->notices, "NoJobs", "%s lists no jobs",
                    base_name(stream_name(reading.stream)));
    return finish(&reading, ok, &workload->source, &workload->notices);
}

bool read_queues(const char *path, const struct read_options *options, struct queue_tree *tree,
                 struct error *err)
{
    struct reading reading = {.path = path};
    bool ok = begin(&reading, INPUT_QUEUES, options, err) &&
              reading.format->read_queues(reading.stream, options, tree, err) &&
              (tree->count || refuse_none(&reading, INPUT_QUEUES, err)) &&
              link_queues(tree, stream_name(reading.stream), err);
    return finish(&reading, ok, &tree->source, &tree->notices);
}

bool read_events(const char *path, const struct read_options *options, struct node_events *events,
                 struct error *err)
{
    struct reading reading = {.path = path};
    bool ok = begin(&reading, INPUT_EVENTS, options, err) &&
              reading.format->read_events(reading.stream, options, events, err);
    return finish(&reading, ok, &events->source, &events->notices);
}
