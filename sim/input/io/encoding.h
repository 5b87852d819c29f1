/* Turns the text encodings that editors and spreadsheets write into UTF-8. */
#ifndef SIM_INPUT_IO_ENCODING_H
#define SIM_INPUT_IO_ENCODING_H

#include <stdbool.h>
#include <stddef.h>

enum {
    LONGEST_CHARACTER_BYTES = 4,
    MAX_UTF8_GROWTH = 3 /* output bytes for one input byte */
};

struct encoding {
    unsigned unit_bytes; /* 1, 2 or 4 */
    bool big_endian;
    bool windows_1252; /* some byte was not UTF-8, and was read as Windows-1252 */
};

/* Judges by the first bytes. Returns the length of the byte-order mark. */
size_t encoding_detect(const unsigned char *bytes, size_t length, struct encoding *encoding);

/* Converts the whole characters of `in`, moves `*in` past them, and returns the bytes written.
 * With `last`, a cut UTF-8 sequence is read as Windows-1252. */
size_t encoding_convert(struct encoding *encoding, const unsigned char **in,
                        const unsigned char *end, bool last, char *out);

#endif
