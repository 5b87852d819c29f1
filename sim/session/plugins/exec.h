/* --policy exec:COMMAND, a policy in any language. Each run starts the command anew. */
#pragma once

#include "session/plugins/plugin.h"

#define EXEC_POLICY "exec"

/* NULL on failure. `digest` is that of the files that the command names. */
const struct ps_policy *exec_policy(const struct arguments *arguments, const struct argument *value,
                                    const char *command, uint64_t *digest, struct error *err);
