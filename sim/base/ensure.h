/* Invariants. `ensure` is always on, so its condition must be cheap. Checks that recount belong
 * under ensure_thoroughly(). */
#pragma once

#include <stdbool.h>

#define ensure(condition) ((condition) ? (void)0 : ensure_failed(#condition, __FILE__, __LINE__))

_Noreturn void ensure_failed(const char *condition, const char *file, int line);

/* PACKSIM_CHECK is "thorough", as it is under the tests and the fuzzers. */
bool ensure_thoroughly(void);
