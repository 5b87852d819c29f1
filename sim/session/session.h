/* The inputs and settings that a command's arguments name, read and ready to simulate. */
#pragma once

#include "input/input.h"
#include "input/topology/network.h"
#include "model/result.h"
#include "session/arguments.h"
#include "session/redraw/redraw.h"
#include "session/run_settings.h"
#include "system/system.h"

enum session_flag {
    SESSION_CLUSTER_OPTIONAL = 1 << 0,
    SESSION_WORKLOAD_OPTIONAL = 1 << 1,
    /* Leaves `workload` as it was read, for a caller that gets each one by session_workload. */
    SESSION_WORKLOAD_UNADAPTED = 1 << 2,
    SESSION_CLUSTER_UNADAPTED = 1 << 3, /* leaves `cluster` as it was before --system */
    SESSION_PENDING_PODS = 1 << 4,      /* those of --running arrive at the first moment */
    SESSION_PENDING_APART = 1 << 5, /* they are read into `pending`, and not into the workload */
    /* These stand in for a --vary that is not given. */
    SESSION_VARY_TIES = 1 << 6,
    SESSION_VARY_ARRIVALS = 1 << 7,
    SESSION_VARY_TRACE = 1 << 8 /* all that can, unless each seed draws its own jobs anyway */
};

/* It points into itself, so it must not be moved. */
struct session {
    /* With `override`, `assume`, --running and --system applied. An optional input that was not
     * given is empty, not NULL. */
    struct run_inputs inputs;
    struct settings settings; /* `keep` is 0 */
    bool has_cluster, has_workload;
    bool takes_pending_pods, keeps_pending_apart;
    struct generator *generator; /* if set, each seed has its own workload */
    struct redraw *redraw;       /* likewise */

    const struct system *system; /* or NULL */
    struct system_context system_context;
    struct catalogue catalogue;
    struct cluster cluster;
    struct workload workload;
    struct workload pending; /* the jobs of --running that are on no node, before --system */

    const struct arguments *arguments;
    struct workload trace; /* what `redraw` draws from, once `workload` is a draw */
    struct workload running;
    struct queue_tree queues;
    struct node_events events;
    struct speed_table speeds;
    struct policy_choice policy;
    struct queue_choice queue;
    struct plugin rescheduler;
    struct tag_names by;
    struct network network;         /* of --topology */
    struct input_paths named_files; /* by an input, and not by an option */
    struct arena arena;
};

/* `flags` are of enum session_flag. Close the session even after a failure, and after freeing
 * all prepared inputs made from it. */
bool session_open(struct session *session, const struct arguments *arguments, unsigned flags,
                  struct error *err);
void session_close(struct session *session);

/* Every file that was read, which no result may overwrite. */
struct input_paths session_paths(struct session *session);

/* For a command that simulates nothing: adds to the workload's notices what a run would say of the
 * clocks, the events and the queues. */
void session_gather_notices(struct session *session);

/* Reads a further cluster, such as the node types of --add (an option with OPTION_PATH and
 * OPTION_INLINE), with `override` and --system applied. The caller releases it. */
bool session_read_cluster(struct session *session, const struct argument *argument,
                          struct cluster *cluster, struct error *err);

/* Completes and checks the levels of the settings. session_open does so unless there is an --add,
 * whose node types, the `offers`, may have levels that the cluster has not. */
bool session_settle_levels(struct session *session, const struct cluster *offers,
                           struct error *err);

/* Adds the levels that further jobs name, such as the shapes of `inspect`. */
bool session_add_levels(struct session *session, const struct workload *jobs,
                        const struct cluster *offers, struct error *err);

/* The level that the option has named, if not NULL, must be one that some node or offer has. */
bool session_check_level(const struct session *session, const struct cluster *offers,
                         const char *option, const char *level, struct error *err);

/* Makes `redraw`, if the settings ask for one. session_open does so unless there is an --add, as
 * the levels must be settled first. */
bool session_begin_draws(struct session *session, struct error *err);

/* The workload of the settings' seed, before --system adapts it: a fresh draw if there is a
 * generator or a redraw, else a copy. Initialises `workload`, which the caller releases. Threads
 * may call it at once. */
bool session_workload(const struct session *session, struct settings *settings,
                      struct workload *workload, struct error *err);
