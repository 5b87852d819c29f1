/* What bears on a run besides its tables and settings, so that `check` can say when it changes. */
#pragma once

#include "session/session.h"

/* The plug-in, catalogues, and options of systems, models and readers that were given. A file
 * stands as its digest. The result is in the session's arena. */
struct fields other_inputs(struct session *session);
