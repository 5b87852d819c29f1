/* The part of the Common Expression Language in which device selectors are written. */
#pragma once

#include "base/base.h"

enum { MAX_EXPRESSION_BYTES = 10240 }; /* as in Kubernetes */

enum cel_type { CEL_ERROR, CEL_BOOL, CEL_INT, CEL_STRING, CEL_QUANTITY, CEL_VERSION };

struct cel_value {
    enum cel_type type;
    int64_t number;   /* a quantity is in thousandths */
    const char *text; /* of a string or a version; of an error, what was wrong */
};

struct cel_field {
    const char *domain, *name;
    bool is_capacity; /* else an attribute */
    struct cel_value value;
};

/* What an expression calls `device`. */
struct cel_device {
    const char *driver;
    const struct cel_field *fields;
    size_t field_count;
    bool multiple_allocations;
};

/* An error if the device has no such field. */
struct cel_value cel_field_of(const struct cel_device *device, bool is_capacity, const char *domain,
                              const char *name);
bool cel_equal(struct cel_value a, struct cel_value b);

/* Is it MAJOR.MINOR.PATCH, perhaps with more after a "-" or "+"? */
bool cel_is_version(const char *text);

struct cel_program;

/* NULL if it is outside what is supported. `problem`, in `arena`, then says where. */
struct cel_program *cel_compile(const char *expression, struct arena *arena, const char **problem);
void cel_free(struct cel_program *program);

/* Does it read anything of a device but its driver, type and profile? */
bool cel_reads_hardware(const struct cel_program *program);

/* A boolean or an error. */
struct cel_value cel_evaluate(const struct cel_program *program, const struct cel_device *device);
