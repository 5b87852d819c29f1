/* The policy that a value of --policy names: built in, or a plug-in. */
#pragma once

#include "packsim.h"
#include "session/arguments.h"

struct policy_choice {
    const struct ps_policy *policy;
    const char *argument; /* after the colon, or NULL; borrowed from the value */
    uint32_t traits;      /* that a plug-in declares */
    void *library;        /* of a plug-in */
    uint64_t digest;      /* of a plug-in's file */
};

/* A scenario may name a plug-in only under --allow-plugins. Release the choice even on failure. */
bool policy_choose(struct policy_choice *choice, const struct arguments *arguments,
                   const struct argument *value, struct error *err);
void policy_choice_release(struct policy_choice *choice);
