/* Without --encoding, the choice of encoding and the treatment of stray bytes are those of format
 * version 1, so that every file that it read is still read. Add no further guess. */
#include "input/io/encoding.h"

#include "input/values/scan.h"

#include <errno.h>

#define UTF_8 "UTF-8"

static bool is_utf8(const char *name)
{
    return text_among(name, "utf-8|utf8");
}

static iconv_t open_converter(const char *name)
{
    iconv_t converter = iconv_open(UTF_8, name);
    return (intptr_t)converter == -1 ? NULL : converter;
}

bool encoding_is_known(const char *name)
{
    struct encoding encoding = {.converters = {open_converter(name)}};
    bool known = encoding.converters[0] != NULL;
    encoding_release(&encoding);
    return known;
}

size_t encoding_choose(struct encoding *encoding, const char *given, const char *bytes,
                       size_t length)
{
    static const struct {
        const char *mark, *name;
        size_t length;
    } marks[] = {{"\xef\xbb\xbf", UTF_8, 3},
                 {"\xff\xfe\0\0", "UTF-32LE", 4},
                 {"\0\0\xfe\xff", "UTF-32BE", 4},
                 {"\xff\xfe", "UTF-16LE", 2},
                 {"\xfe\xff", "UTF-16BE", 2}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        *encoding = (struct encoding){.name = marks[i].name};
        if (length >= marks[i].length && memcmp(bytes, marks[i].mark, marks[i].length) == 0)
            return marks[i].length;
    }
    /* Unmarked UTF-16 has a zero in every other byte. */
    bool wide =
        length >= 4 && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] && !bytes[0] != !bytes[1];
    const char *usual = !wide ? UTF_8 : bytes[0] ? "UTF-16LE" : "UTF-16BE";
    *encoding = (struct encoding){.name = given ? given : usual, .given = given != NULL};
    return 0;
}

/* iconv would add a tenth to the time of a large run, and most large files are ASCII. */
bool encoding_leaves(struct encoding *encoding, const char *bytes, size_t length)
{
    uint64_t bits = 0, word = 0;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        bits |= word;
    }
    memcpy(&word, bytes, length);
    bool ascii = !((bits | word) & UINT64_C(0x8080808080808080));
    encoding->not_utf8 |= !ascii && encoding->given && !is_utf8(encoding->name);
    return ascii && is_utf8(encoding->name);
}

/* Returns iconv's errno, or 0. With a NULL `in`, it writes what the converter has held back. */
static int convert(iconv_t *converter, const char *name, char **in, size_t length,
                   struct buffer *out)
{
    if (!*converter && !(*converter = open_converter(name)))
        return ENOSYS;
    int problem = E2BIG;
    while (problem == E2BIG) {
        out->text = grow_array(out->text, &out->capacity,
                               out->length + length + LONGEST_CHARACTER_BYTES, 1);
        char *at = out->text + out->length;
        size_t room = out->capacity - out->length - 1;
        problem = iconv(*converter, in, &length, &at, &room) == (size_t)-1 ? errno : 0;
        out->length = (size_t)(at - out->text);
        *at = '\0';
    }
    return problem;
}

/* glibc takes UTF-8 for characters past U+10FFFF, so it is never shown one. */
static const char *end_of_unicode(const char *at, const char *end)
{
    while (at < end && (uint8_t)*at < 0xf4 + (at + 1 == end || (uint8_t)at[1] < 0x90))
        at++;
    return at;
}

bool encoding_convert(struct encoding *encoding, char **in, const char *end, bool last,
                      struct buffer *out)
{
    size_t unit = starts_with(encoding->name, "UTF-32") ? 4 : is_utf8(encoding->name) ? 1 : 2;
    for (const char *stop = NULL;;) {
        if (!stop || stop < *in)
            stop = unit == 1 ? end_of_unicode(*in, end) : end;
        int problem =
            convert(&encoding->converters[0], encoding->name, in, (size_t)(stop - *in), out);
        problem = stop < end && problem != ENOSYS ? EILSEQ : problem;
        if (!problem && last)
            convert(&encoding->converters[0], encoding->name, NULL, 0, out);
        if (!problem || (problem == EINVAL && (!last || unit > 1 || encoding->given)))
            return true;
        if (encoding->given || problem == ENOSYS)
            return false;
        encoding->not_utf8 |= unit == 1;
        if (unit > 1 || convert(&encoding->converters[1], "WINDOWS-1252", in, 1, out)) {
            buffer_add(out, "\xef\xbf\xbd");
            *in += unit;
        }
    }
}

void encoding_release(struct encoding *encoding)
{
    for (size_t i = 0; i < COUNT_OF(encoding->converters); i++)
        if (encoding->converters[i])
            iconv_close(encoding->converters[i]);
}
