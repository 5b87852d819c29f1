/* The steps of opening a session, for a command that has several clusters or workloads. Threads may
 * call at once those that take a const session. Each result is the caller's to release, even
 * after a failure. */
#pragma once

#include "input/io/files_read.h"
#include "model/clocks/time_window.h"
#include "session/session.h"

#define NO_CLUSTER_GIVEN "no cluster is given; add --cluster FILE, or name a scenario such as demo"
#define NO_WORKLOAD_GIVEN                                                                          \
    "no workload is given; add --workload FILE, or name a scenario such as demo"

/* Starts a session with the catalogue, the system's options, --queues and --events. */
bool load_shared(struct session *session, const struct arguments *arguments, struct error *err);

bool load_topology(struct session *session, struct error *err); /* a part of load_shared */

/* Gives the settings what load_shared has read: --by and --topology. */
void load_into_settings(const struct session *session, struct settings *settings);

/* How to read a further table. */
struct read_options common_options(const struct session *session);

/* What a scenario holds in place of a file: a list of rows, or {name, rows}. */
struct inline_table {
    struct fields *rows;
    size_t count;
    struct source source;
};
bool read_inline(const struct argument *argument, struct arena *arena, struct inline_table *table,
                 struct error *err);

/* With `override` applied, but no system. */
bool load_cluster(const struct session *session, const struct argument *argument,
                  struct cluster *cluster, struct error *err);

/* Call it once the session has its cluster, if any, which says what a pod's "GPU" is. */
bool load_running(struct session *session, struct error *err);

/* Sets `generator` if that is what the argument holds, and otherwise reads `workload`, with
 * --running and `assume` applied, but no system. `argument` is NULL for --running alone. */
bool load_workload(const struct session *session, const struct argument *argument,
                   struct workload *workload, struct generator **generator, struct error *err);

/* Initialises `workload` as one seed's draw, likewise. */
bool load_draw(const struct session *session, const struct generator *generator, uint64_t seed,
               struct workload *workload, struct error *err);

/* --from and --to, for times that begin at `first_ms`. An end that is not given is far off. */
bool read_window(const struct session *session, int64_t first_ms, struct time_window *window,
                 struct error *err);

/* Cuts the workload to --from and --to, if either is given. */
bool apply_window(const struct session *session, struct workload *workload, struct error *err);

/* What results call an input: a file's base name, or the `name` of one held inline; or NULL. */
const char *load_name(const struct argument *argument);

/* What bears on a run besides its tables and settings, so that `check` can say when it changes. The
 * plug-in, catalogues, and options of systems, models and readers that were given. A file stands as
 * its digest. The result is in the session's arena. */
struct fields other_inputs(struct session *session);
