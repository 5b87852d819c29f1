/* A scenario: a YAML file whose keys are the options of the commands. */
#pragma once

#include "base/assets.h"
#include "input/io/document.h"
#include "session/option.h"

enum { SCENARIO_VERSION = 1 };

/* A zeroed one has no keys. */
struct scenario {
    const char *path; /* for stream_open */
    const char *title;
    const struct value *root;
};

/* Reads the file of this name, or else the built-in scenario, and checks its version and keys. */
bool scenario_read(struct scenario *scenario, const char *name, const struct option_set *sets,
                   struct arena *arena, struct error *err);

/* What that section, or else the top level, gives for the option; or NULL. */
const struct value *scenario_value(const struct scenario *scenario, const char *section,
                                   const struct option_spec *option);

/* The built-in scenarios by name, then NULL. Those in folders, such as the benchmark's cases, are
 * not listed, but are found by a name with the folder in it. */
const char *builtin_scenario_name(size_t index, struct arena *arena);
const struct asset *builtin_scenario(const char *name); /* or NULL */
