/* What bears on a run besides its tables and settings, so that `check` can say when it changes. */
#ifndef SIM_CLI_OTHER_INPUTS_H
#define SIM_CLI_OTHER_INPUTS_H

#include "cli/session.h"

/* The plug-in, catalogues, system options and reading options that were given. A file stands as
 * its digest. The result is in the session's arena. */
struct fields other_inputs(struct session *session);

#endif
