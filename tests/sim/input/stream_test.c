#include "support/test.h"

#include "base/memory.h"
#include "base/text.h"
#include "input/table/lines.h"

#include <zlib.h>

#define BYTES(literal) literal, sizeof(literal) - 1

/* The text, or the error's message. Returns the digest. */
static uint64_t read_all(const void *bytes, size_t length, struct buffer *out)
{
    struct error err = {0};
    struct stream *stream = stream_from_memory("in", bytes, length, &err);
    const char *piece = NULL;
    buffer_clear(out);
    while (stream && stream_next(stream, &piece, &length, &err) && length)
        buffer_add_n(out, piece, length);
    if (err.kind) {
        buffer_clear(out);
        buffer_add(out, err.message);
    }
    uint64_t digest = stream ? stream_digest(stream) : 0;
    stream_close(stream);
    return digest;
}

static void add_gzip_member(struct buffer *out, const char *text, size_t length)
{
    z_stream deflater = {0};
    unsigned char *packed = allocate(length + 1000, 1);
    assert_int_equal(deflateInit2(&deflater, 1, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY), Z_OK);
    deflater.next_in = (unsigned char *)text;
    deflater.avail_in = (uInt)length;
    deflater.next_out = packed;
    deflater.avail_out = (uInt)length + 1000;
    assert_int_equal(deflate(&deflater, Z_FINISH), Z_STREAM_END);
    buffer_add_n(out, (char *)packed, deflater.total_out);
    deflateEnd(&deflater);
    free(packed);
}

static void every_encoding_becomes_utf8(void **state)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *text;
    } examples[] = {
        {BYTES(""), ""},
        {BYTES("\xef\xbb\xbfnode"), "node"},
        {BYTES("\xff\xfen\0\xe9\0\x3d\xd8\x00\xde"), "n\u00e9\U0001F600"},
        {BYTES("\xfe\xff\0n\x20\xac\xd8\x3d\0x"), "n\u20ac\ufffdx"},
        {BYTES("n\0o\0"), "no"},
        {BYTES("\0n\0o"), "no"},
        {BYTES("\xff\xfe\0\0n\0\0\0"), "n"},
        {BYTES("Z\xfcrich \x80 \xed\xa0\x80 \xc3"), "Z\u00fcrich \u20ac \u00ed\u00a0\u20ac \u00c3"},
        {BYTES("\xff\xfen\0o"), "in: is cut short inside a character; copy or save it again"},
        {BYTES("node\0\0\0"), "in: holds NUL bytes, so it is not text; export it as CSV or JSON"},
        {BYTES("\xd0\xcf\x11\xe0"), "in: is an Excel workbook; save the sheet as CSV"}};
    struct buffer text = {0};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        read_all(examples[i].bytes, examples[i].length, &text);
        assert_string_equal(buffer_text(&text), examples[i].text);
    }
    char tar[512] = "jobs.csv";
    memcpy(tar + 257, "ustar", 6);
    read_all(tar, sizeof tar, &text);
    assert_contains(text.text, "tar archive");
    buffer_release(&text);
}

static void gzip_gives_the_same_text_and_digest_and_must_be_whole(void **state)
{
    struct buffer plain = {0};
    struct buffer packed = {0};
    struct buffer text = {0};
    (void)state;
    for (int i = 0; i < 200000; i++) /* characters of three bytes straddle the blocks */
        buffer_add(&plain, "\u20ac");
    uint64_t digest = read_all(plain.text, plain.length, &text);
    assert_string_equal(text.text, plain.text);

    add_gzip_member(&packed, plain.text, 1000);
    add_gzip_member(&packed, plain.text + 1000, plain.length - 1000);
    assert_int_equal(read_all(packed.text, packed.length + 1, &text),
                     digest); /* and a padding NUL */
    assert_string_equal(text.text, plain.text);

    read_all(packed.text, packed.length - 1, &text);
    assert_contains(text.text, "gzip data is cut short");
    packed.text[packed.length - 6] ^= 1;
    read_all(packed.text, packed.length, &text);
    assert_contains(text.text, "gzip data is damaged");
    plain.text[plain.length - 1]++;
    assert_int_not_equal(read_all(plain.text, plain.length, &text), digest);
    buffer_release(&plain);
    buffer_release(&packed);
    buffer_release(&text);
}

static void paths_that_cannot_be_read_say_why(void **state)
{
    struct error err;
    (void)state;
    assert_null(stream_open("no/such/file.csv", NULL, &err));
    assert_contains(err.message, "no/such/file.csv: cannot be opened");
    assert_null(stream_open(".", NULL, &err));
    assert_contains(err.message, "cannot be read");
    assert_null(stream_open("builtin:nothing", NULL, &err));
    assert_contains(err.message, "not built in");
}

static void lines_end_any_way_and_across_blocks(void **state)
{
    static const char *const ends[] = {"\r\n", "\n", "\r"};
    (void)state;
    for (int shift = 0; shift < 7; shift++) {
        struct buffer text = {0};
        struct error err;
        struct lines lines;
        buffer_format(&text, "%*s\n", shift, "");
        for (int i = 0; i < 200000; i++)
            buffer_format(&text, "a%s", i == 199999 ? "" : shift < 3 ? "\r\n" : ends[i % 3]);
        struct stream *stream = stream_from_memory("in", text.text, text.length, &err);
        lines_init(&lines, stream);
        while (lines_next(&lines, &err))
            assert_int_equal(lines.length, lines.origin.line == 1 ? (size_t)shift : 1);
        assert_false(lines.failed);
        assert_int_equal(lines.origin.line, 200001);
        lines_release(&lines);
        stream_close(stream);
        buffer_release(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_becomes_utf8),
        cmocka_unit_test(gzip_gives_the_same_text_and_digest_and_must_be_whole),
        cmocka_unit_test(paths_that_cannot_be_read_say_why),
        cmocka_unit_test(lines_end_any_way_and_across_blocks)};
    return RUN_TESTS(tests);
}
