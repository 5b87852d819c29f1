/* A user's shared library: a policy, a queue or a rescheduler. */
#pragma once

#include "session/arguments.h"

struct plugin {
    void *library;
    uint64_t digest; /* of its file */
};

/* Of NAME or NAME:ARGUMENT, the text before the colon. A plug-in's folders may have colons too. */
const char *plugin_name_part(const char *text, struct arena *arena);

/* The same text, less the plug-in's folders. Its argument may be a path too, and stays whole. */
const char *plugin_label(const char *text);

/* Is it a path, rather than the name of something built in? */
bool names_plugin(const char *name);

/* False unless argument_is_trusted. `what` begins the message, as in "./mine.so is a plug-in". */
bool may_run_code(const struct arguments *arguments, const struct argument *value, const char *what,
                  struct error *err);

/* Loads the file that `value` names, from beside the scenario if that is where it stands. While it
 * is loaded, a crash ends the program with a message that names it. Close it even on failure. */
bool plugin_open(struct plugin *plugin, const struct arguments *arguments,
                 const struct argument *value, const char *name, struct error *err);
void plugin_close(struct plugin *plugin);

const void *plugin_symbol(const struct plugin *plugin, const char *name); /* or NULL */
