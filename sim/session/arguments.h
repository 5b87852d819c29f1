/* What the user asked of a command. An option's values come from the first of these that has any:
 * the command line, the scenario's section named after the command, the scenario's top level, the
 * option's default. An option that the command does not have has no values. */
#pragma once

#include "input/io/document.h"
#include "model/field.h"
#include "model/source.h"
#include "session/option.h"

enum argument_source { FROM_DEFAULT, FROM_SCENARIO, FROM_COMMAND_LINE };

/* One value of one option. It lives as long as the arguments. */
struct argument {
    const char *label;        /* for errors: "--load", or "load" in a scenario */
    const char *text;         /* a path is ready to open; NULL if `tree` is set */
    const struct value *tree; /* what a scenario holds inline; else NULL */
    struct origin origin;     /* in the scenario; else zero */
    enum argument_source source;
};

/* "scenario.yaml:4: load: ..." or "--load: ...". It is false. */
#define fail_argument(err, argument, ...)                                                          \
    fail_at(err, (argument)->origin, (argument)->label, __VA_ARGS__)

struct arguments;

/* Make them, give them their values and operands, which are borrowed, and then complete them. */
struct arguments *arguments_new(struct option_set set);
bool arguments_give(struct arguments *arguments, const char *name, struct argument value,
                    struct error *err);
void arguments_add_operand(struct arguments *arguments, const char *operand);

/* Says that they come from a result folder, and not from the user, who has `trusted` it or not. */
void arguments_set_stored(struct arguments *arguments, bool trusted);

/* May the value name code to run? Only the user's own words may, or any under --allow-plugins. */
bool argument_is_trusted(const struct arguments *arguments, const struct argument *value);

/* Reads the scenario, and applies the defaults. A scenario may hold the keys of any of `sets`,
 * which ends with a zeroed one. */
bool arguments_complete(struct arguments *arguments, const struct option_set *sets,
                        struct error *err);
void arguments_free(struct arguments *arguments);

struct option_set arguments_options(const struct arguments *arguments);
struct arena *arguments_arena(struct arguments *arguments); /* it lives as long as they do */
const char *arguments_operand(const struct arguments *arguments, size_t index); /* or NULL */
const char *arguments_scenario(const struct arguments *arguments); /* its path, or NULL */
/* The scenario's `title`, else its base name; NULL with no scenario. */
const char *arguments_title(const struct arguments *arguments);

/* Every file that the arguments name for reading, which no result may overwrite. */
struct input_paths arguments_inputs(const struct arguments *arguments);

size_t argument_count(const struct arguments *arguments, const char *name);
const struct argument *argument_at(const struct arguments *arguments, const char *name,
                                   size_t index);                               /* or NULL */
const char *argument_text(const struct arguments *arguments, const char *name); /* or NULL */
bool argument_given(const struct arguments *arguments, const char *name);       /* not by default */
bool argument_flag(const struct arguments *arguments, const char *name);
/* Is it from the scenario's top level, and so not meant for this command alone? */
bool argument_is_shared(const struct arguments *arguments, const char *name);

/* The values of an OPTION_PAIRS option. */
struct fields argument_pairs(const struct arguments *arguments, const char *name,
                             struct arena *arena);

/* These take a value from argument_at, and leave the result alone if it is NULL. */
bool argument_integer(const struct argument *argument, int64_t least, int64_t most, int64_t *value,
                      struct error *err);
bool argument_positive(const struct argument *argument, double *value,
                       struct error *err); /* "1.3" or "130%" */
bool argument_duration(const struct argument *argument, int64_t *ms, struct error *err);

/* Fails with "unknown WHAT 'x'; did you mean ...?", or with the list of known names. */
bool fail_unknown(const struct argument *argument, const char *what,
                  const char *(*known)(size_t index), struct error *err);

struct seeds {
    uint64_t *values; /* the caller frees it, even after a failure */
    size_t count;
};

/* --seeds as "42..51", "1,5,9" or both; without it, the one of --seed. */
bool arguments_seeds(const struct arguments *arguments, struct seeds *seeds, struct error *err);
bool arguments_threads(const struct arguments *arguments, unsigned *threads, struct error *err);
