/* What the targets and the queue imply about when jobs start. */
#pragma once

#include "study/plan/bound/window.h"
#include "study/plan/problem.h"

struct deadlines {
    struct deadline items[1 + 2 * MAX_TARGETS];
    size_t count;
};

/* Every run of this many jobs that meets the targets meets each of these deadlines. */
struct deadlines deadlines_of(const struct plan_problem *problem, size_t jobs);
