/* From arguments to the settings of one simulation. */
#pragma once

#include "packsim.h"
#include "session/plugins/plugin.h"
#include "system/system.h"

#define SHARING_AS_IS "as-is" /* as --sharing: leave the cluster as its file has it */

/* `value` may be NULL, which like "none" gives NULL: the plain model. */
bool choose_system(const struct argument *value, const struct system **system, struct error *err);

/* A value of --estimates, or NULL for the default. */
bool read_estimates(const struct argument *value, struct duration_estimates *estimates,
                    struct error *err);

/* Everything but the policy, the queue and the rescheduler, from the first value of each option,
 * over the system's defaults. */
bool run_settings_read(struct settings *settings, const struct arguments *arguments,
                       const struct system *system, const struct system_defaults *defaults,
                       struct error *err);

/* The policy that a value of --policy names: built in, or a plug-in. */
struct policy_choice {
    const struct ps_policy *policy;
    const char *argument; /* after the colon, or NULL; borrowed from the value */
    uint32_t traits;      /* that a plug-in declares */
    struct plugin plugin;
};

/* A scenario may name a plug-in only under --allow-plugins. Release the choice even on failure. */
bool policy_choose(struct policy_choice *choice, const struct arguments *arguments,
                   const struct argument *value, struct error *err);
void policy_choice_release(struct policy_choice *choice);

/* The queue that a value of --queue names. Close its plug-in even on failure. */
struct queue_choice {
    const char *name;             /* its own, and not an alias */
    const struct ps_queue *queue; /* NULL if it is built in */
    const char *argument;
    struct las_thresholds thresholds;
    struct plugin plugin;
};

bool queue_choose(struct queue_choice *choice, const struct arguments *arguments,
                  const struct argument *value, struct error *err);
void queue_choice_apply(const struct queue_choice *choice, struct settings *settings);

/* Loads --rescheduler, if it is given. The settings must have been read. */
bool rescheduler_choose(struct plugin *plugin, const struct arguments *arguments,
                        struct rescheduling *rescheduling, struct error *err);
