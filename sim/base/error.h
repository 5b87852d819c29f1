/* A function that can fail returns false and fills one of these. Only the command line prints. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum error_kind { ERROR_NONE, ERROR_INPUT, ERROR_WRITE };

struct error {
    enum error_kind kind;
    char message[1024];
};

/* Where a value came from. Line 0 is the file as a whole. */
struct origin {
    const char *file;
    uint32_t line;
};

/* "FILE:LINE: FIELD: what is wrong; what to do". A NULL file or field is left out. */
void error_set(struct error *err, enum error_kind kind, struct origin origin, const char *field,
               const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Macros, so that analysers see that each is false: `return fail(err, "...");` */
#define fail(err, ...) fail_at(err, (struct origin){0}, NULL, __VA_ARGS__)
#define fail_at(err, ...) (error_set(err, ERROR_INPUT, __VA_ARGS__), failed())
#define fail_write(err, ...)                                                                       \
    (error_set(err, ERROR_WRITE, (struct origin){0}, NULL, __VA_ARGS__), failed())

static inline bool failed(void)
{
    return false;
}
