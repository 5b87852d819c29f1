/* Comparisons for qsort and bsearch. */
#pragma once

#include "base/base.h"

static inline int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static inline int by_uint32(const void *left, const void *right)
{
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}
