/* A compiled expression, as the parser hands it to the evaluator. */
#pragma once

#include "input/kubernetes/dra/cel.h"

#include <regex.h>

enum cel_op {
    OP_LITERAL,
    OP_DRIVER,
    OP_MULTIPLE_ALLOCATIONS,
    OP_FIELD, /* of `domain`, and the name in `value` */
    OP_HAS,   /* the same */
    OP_NOT,
    OP_AND,
    OP_OR,
    OP_CHOICE, /* left ? right : other */
    OP_EQUAL,
    OP_UNEQUAL,
    OP_BELOW,
    OP_AT_MOST,
    OP_ABOVE,
    OP_AT_LEAST,
    OP_IN, /* `right` is the first of a list */
    OP_LOWER,
    OP_UPPER,
    OP_STARTS_WITH,
    OP_ENDS_WITH,
    OP_CONTAINS,
    OP_MATCHES,
    OP_COMPARE_TO,
    OP_GREATER_THAN,
    OP_LESS_THAN,
    OP_VERSION_PART /* the number in `value`, from 0 */
};

struct cel_pattern {
    regex_t compiled;
    struct cel_pattern *next;
};

struct cel_node {
    enum cel_op op;
    struct cel_value value;
    const char *domain;
    bool is_capacity;
    const struct cel_pattern *pattern;
    const struct cel_node *left, *right, *other, *next;
};

struct cel_program {
    const struct cel_node *root;
    struct cel_pattern *patterns;
    bool reads_hardware;
    struct arena arena;
};

/* Compiles the part of RE2's syntax that POSIX can match alike; NULL for any other. */
const struct cel_pattern *cel_add_pattern(struct cel_program *program, const char *pattern);
