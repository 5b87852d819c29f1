/* Building and comparing text. */
#pragma once

#include "base/memory.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* A zeroed buffer is empty. After any addition `text` is NUL-terminated. */
struct buffer {
    char *text;
    size_t length, capacity;
};

void buffer_add(struct buffer *buffer, const char *text);
void buffer_add_n(struct buffer *buffer, const char *text, size_t length);
void buffer_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* In a function whose arguments end with `format, ...`, adds what they come to. */
#define BUFFER_FORMAT_REST(buffer, format)                                                         \
    do {                                                                                           \
        va_list rest_;                                                                             \
        va_start(rest_, format);                                                                   \
        buffer_vformat(buffer, format, rest_);                                                     \
        va_end(rest_);                                                                             \
    } while (0)

const char *buffer_text(const struct buffer *buffer); /* "" if empty */
void buffer_clear(struct buffer *buffer);
void buffer_release(struct buffer *buffer);

bool same_text(const char *a, const char *b); /* NULL equals only NULL */
bool same_any_case(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
const char *base_name(const char *path);
void blank_controls(char *text); /* control characters become spaces */

/* "Did you mean": set `typed`, offer every known name, and read `best`, NULL if none is close. */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *known);
