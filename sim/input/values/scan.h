/* Small steps through ASCII text, free of the locale. */
#pragma once

#include "base/base.h"

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool is_letter(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

static inline char lower_case(char c)
{
    return (char)(is_letter(c) ? c | 0x20 : c);
}

static inline const char *skip_spaces(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static inline size_t letter_run(const char *text)
{
    size_t length = 0;
    while (is_letter(text[length]))
        length++;
    return length;
}

/* Is the word, in any case, one of the lower-case "a|b|c"? */
static inline bool word_among(const char *word, size_t length, const char *list)
{
    for (;; list++) {
        size_t same = 0;
        while (same < length && list[same] && list[same] != '|' &&
               list[same] == lower_case(word[same]))
            same++;
        if (same == length && (!list[same] || list[same] == '|'))
            return true;
        for (list += same; *list != '|'; list++)
            if (!*list)
                return false;
    }
}

/* The same for a whole text, less the spaces around it. */
static inline bool text_among(const char *text, const char *list)
{
    text = skip_spaces(text);
    size_t length = strlen(text);
    while (length && text[length - 1] == ' ')
        length--;
    return word_among(text, length, list);
}
