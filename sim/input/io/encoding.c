#include "input/io/encoding.h"

#include <stdint.h>
#include <string.h>

enum { REPLACEMENT = 0xfffd, CUT_SHORT = -1 };

/* Bytes 0x80 to 0x9f; the rest of Windows-1252 equals Unicode. */
static const uint16_t windows_1252[32] = {
    0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
    0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd, 0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
    0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178};

size_t encoding_detect(const unsigned char *bytes, size_t length, struct encoding *encoding)
{
    static const struct {
        const char *mark;
        size_t length;
        struct encoding encoding;
    } marks[] = {{"\xef\xbb\xbf", 3, {.unit_bytes = 1}},
                 {"\xff\xfe\0\0", 4, {.unit_bytes = 4}},
                 {"\0\0\xfe\xff", 4, {.unit_bytes = 4, .big_endian = true}},
                 {"\xff\xfe", 2, {.unit_bytes = 2}},
                 {"\xfe\xff", 2, {.unit_bytes = 2, .big_endian = true}}};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        if (length >= marks[i].length && memcmp(bytes, marks[i].mark, marks[i].length) == 0) {
            *encoding = marks[i].encoding;
            return marks[i].length;
        }
    }
    /* Unmarked UTF-16 shows itself by a zero in every other byte. */
    bool wide =
        length >= 4 && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] && !bytes[0] != !bytes[1];
    *encoding = (struct encoding){.unit_bytes = wide ? 2 : 1, .big_endian = wide && !bytes[0]};
    return 0;
}

static char *put_character(char *out, uint32_t code)
{
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        code = REPLACEMENT;
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)((more ? 0xff80U >> more : 0) | code >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* The length of the UTF-8 sequence at `at`; 0 if it is not one. */
static int sequence_length(const unsigned char *at, const unsigned char *end)
{
    if (*at < 0x80)
        return 1;
    if (*at < 0xc2 || *at > 0xf4)
        return 0;
    int length = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    unsigned low = *at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80;
    unsigned high = *at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf;
    for (int i = 1; i < length; i++, low = 0x80, high = 0xbf) {
        if (at + i == end)
            return CUT_SHORT;
        if (at[i] < low || at[i] > high)
            return 0;
    }
    return length;
}

static size_t ascii_run(const unsigned char *at, const unsigned char *end)
{
    size_t run = 0;
    for (uint64_t words[4]; (size_t)(end - at) - run >= sizeof words; run += sizeof words) {
        memcpy(words, at + run, sizeof words);
        if ((words[0] | words[1] | words[2] | words[3]) & UINT64_C(0x8080808080808080))
            break;
    }
    while (at + run < end && at[run] < 0x80)
        run++;
    return run;
}

static char *convert_narrow(struct encoding *encoding, const unsigned char **in,
                            const unsigned char *end, bool last, char *out)
{
    while (*in < end) {
        int length = **in < 0x80 ? (int)ascii_run(*in, end) : sequence_length(*in, end);
        if (length == CUT_SHORT && !last)
            break;
        if (length > 0) {
            memcpy(out, *in, (size_t)length);
            out += length;
            *in += length;
        } else {
            unsigned byte = *(*in)++;
            out = put_character(out, byte < 0xa0 ? windows_1252[byte - 0x80] : byte);
            encoding->windows_1252 = true;
        }
    }
    return out;
}

static uint32_t unit_at(const struct encoding *encoding, const unsigned char *at)
{
    uint32_t unit = 0;
    for (unsigned i = 0; i < encoding->unit_bytes; i++)
        unit = unit << 8 | at[encoding->big_endian ? i : encoding->unit_bytes - 1 - i];
    return unit;
}

static char *convert_wide(const struct encoding *encoding, const unsigned char **in,
                          const unsigned char *end, char *out)
{
    while ((size_t)(end - *in) >= encoding->unit_bytes) {
        uint32_t code = unit_at(encoding, *in);
        if (encoding->unit_bytes == 2 && code >> 10 == 0xd800 >> 10) {
            if (end - *in < 4)
                break;
            uint32_t low = unit_at(encoding, *in + 2);
            if (low >> 10 == 0xdc00 >> 10) {
                code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
                *in += 2;
            }
        }
        *in += encoding->unit_bytes;
        out = put_character(out, code);
    }
    return out;
}

size_t encoding_convert(struct encoding *encoding, const unsigned char **in,
                        const unsigned char *end, bool last, char *out)
{
    char *stop = encoding->unit_bytes == 1 ? convert_narrow(encoding, in, end, last, out)
                                           : convert_wide(encoding, in, end, out);
    return (size_t)(stop - out);
}
