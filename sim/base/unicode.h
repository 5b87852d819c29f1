/* Characters of UTF-8 text, by utf8proc. Its tables do not depend on the locale, so output is the
 * same everywhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

struct character {
    uint32_t code;
    const char *bytes; /* always valid UTF-8: a byte that is not becomes U+FFFD */
    size_t length;
};

/* Reads a character and moves past it. False at the end, and for NULL. */
bool next_character(const char **text, struct character *character);

/* These steer a terminal, break a line, or reverse the text after them. */
static inline bool is_control_character(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

size_t character_width(uint32_t code); /* in terminal columns; a control counts as a space */

/* The one character for a letter and a combining accent, or 0. */
uint32_t composed_character(uint32_t letter, uint32_t accent);

/* Writes up to four bytes, and returns their end. */
char *put_character(char *out, uint32_t code);
