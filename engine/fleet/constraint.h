/* Constraints: the labels, taints, vendor, model and version that a job may require of a node. */
#pragma once

#include "util/span.h"
#include "util/support.h"

#define NODE_NAME_KEY "metadata.name"

/* False if the node, which has this name and these labels, lacks the key. */
bool ps_find_label(struct span key, const char *name, const char *labels, struct span *value);
uint32_t ps_soft_taints_untolerated(const char *taints, const char *tolerations);
bool ps_vendor_allowed(const struct ps_constraint *constraint, const struct ps_device_spec *device);
bool ps_model_allowed(const struct ps_constraint *constraint, const struct ps_device_spec *device);
bool ps_version_allowed(const struct ps_constraint *constraint, const char *version);

/* ps_selector_holds passes over requirements on such keys; see device_selector.h. */
bool ps_is_device_key(struct span key);
struct span ps_requirement_key(struct span requirement);
struct span ps_requirement_list(struct span requirement); /* none unless it is = or != */
bool ps_requirement_holds_for(struct span requirement, struct span value); /* which may be none */

/* Does it ask for just one value of a node's label, or for one name? */
bool ps_requirement_is_label(struct span requirement, struct span *key, struct span *value);

/* Registers each label key that the selector looks at. */
void ps_selector_keys(const char *selector, struct ps_register *keys);
