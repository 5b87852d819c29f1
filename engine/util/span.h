/* Pieces of borrowed text, for the small languages of selectors, lists and layouts. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

/* A NULL `at` is no text at all, as against empty text. */
struct span {
    const char *at;
    size_t length;
};

static inline struct span span_of(const char *text)
{
    return text && *text ? (struct span){text, strlen(text)} : (struct span){0};
}

static inline struct span span_trim(struct span span)
{
    for (; span.length && isspace((unsigned char)*span.at); span.length--)
        span.at++;
    while (span.length && isspace((unsigned char)span.at[span.length - 1]))
        span.length--;
    return span;
}

/* Cuts the trimmed text before the first `separator` off `rest`, or all of it if there is none. */
static inline struct span span_cut(struct span *rest, const char *separator)
{
    size_t width = strlen(separator);
    struct span head = *rest;
    for (size_t i = 0; i + width <= head.length; i++) {
        if (head.at[i] == *separator && memcmp(head.at + i, separator, width) == 0) {
            *rest = (struct span){head.at + i + width, head.length - i - width};
            return span_trim((struct span){head.at, i});
        }
    }
    *rest = (struct span){0};
    return span_trim(head);
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.at, b.at, a.length) == 0);
}

/* In any letter case. */
static inline bool span_is(struct span span, const char *word)
{
    return span.at && span.length == strlen(word) && strncasecmp(span.at, word, span.length) == 0;
}

/* A whole number of up to 18 digits, and nothing else. */
static inline bool span_number(struct span span, int64_t *number)
{
    *number = 0;
    if (span.length == 0 || span.length > 18)
        return false;
    for (size_t i = 0; i < span.length; i++) {
        if (!isdigit((unsigned char)span.at[i]))
            return false;
        *number = *number * 10 + (span.at[i] - '0');
    }
    return true;
}
