/* Why one job waited, or never started. */
#pragma once

#include "replay/simulate.h"

enum { NAMED_EXAMPLES = 3, SHOWN_DOMAINS = 5 };
enum {
    MAX_REQUEST_CHANGES = 4,
    MAX_LEVEL_CHANGES = 5,
    MAX_CHANGES = MAX_REQUEST_CHANGES + MAX_LEVEL_CHANGES
};

/* What stopped a node: an enum ps_reason, or one of these. */
enum { STOP_OFFLINE = PS_ALL_REASONS, STOP_NO_GPU, STOP_COUNT };

struct node_group {
    uint32_t nodes;
    int64_t free_share;
    const char *examples[NAMED_EXAMPLES];
};

/* Of the open nodes that would take a member. */
struct domain_room {
    const char *path;
    uint32_t number; /* in its level */
    uint64_t members;
    uint32_t free_nodes; /* with no GPU in use */
    int64_t free_share;
};

struct level_rooms {
    const char *level;           /* NULL if none was in the way */
    struct domain_room *domains; /* the roomiest first */
    size_t count;
    struct domain_room all, outside; /* the second is of the nodes in no domain */
};

struct request_change {
    const char *columns; /* of the workload file, as "gpus" or "cpu,memory" */
    const char *text;    /* "ask for 3 GPUs instead of 4" */
    double size;         /* how much of the request it gives up; for ranking only */
    bool at_once;        /* else it would fit only the empty cluster */
};

/* The job's first failed try. */
struct failed_try {
    int64_t time_ms;
    struct ps_nofit nofit;
    struct ps_totals totals;
    const char *offline; /* what to call such nodes */
    bool reached_nodes;  /* else there are no groups and no changes */
    struct node_group groups[STOP_COUNT];
    const char *nearest_miss;
    struct level_rooms rooms;
    /* In a gang of several rows, the one that the groups and changes are of; else NULL. */
    const char *row, *row_request;
    struct request_change changes[2 * MAX_CHANGES]; /* those at once first, then the smallest */
    size_t change_count;
};

/* Of an elastic job while it ran; else zeroed. */
struct member_counts {
    uint32_t first, fewest, most;
};

/* It borrows from the inputs. */
struct explanation {
    const char *job;
    const char *request; /* in words */
    const char *refusal; /* the system's or the queue's code, or NULL */
    struct outcome outcome;
    const char *placed;  /* where it first started, or NULL */
    uint32_t starts;     /* more than one after evictions */
    uint32_t jobs_ahead; /* that were waiting when it arrived */
    const char *blocker; /* if it waited untried: the job then first in line, or NULL */
    uint32_t namesakes;  /* other jobs of the same name */
    struct member_counts sizes;
    const char *last_row; /* of its gang, if that arrived later */
    int64_t ready_ms;     /* when it did, or else the job */
    bool dated, fill;
    const char *queue; /* the discipline */
    struct queue_traits traits;
    /* Under Slurm's queue, this tells what kept it, and `jobs_ahead` and `blocker` come from it. */
    bool was_followed;
    struct pending_history pending;
    bool failed;
    struct failed_try try; /* if `failed` */
    struct notices notices;
    struct arena arena;
};

/* `workload` is that of `inputs`; looser forms of the job's constraints are added to its tables.
 * `progress` may be NULL. Release the explanation even after a failure. */
struct explain_request {
    const struct run_inputs *inputs;
    struct workload *workload;
    struct settings settings;
    const char *job;
    const struct observer *progress;
};

bool explain(const struct explain_request *request, struct explanation *explanation,
             struct error *err);
void explanation_release(struct explanation *explanation);
