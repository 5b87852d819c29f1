#include "input/io/stream.h"

#include "base/assets.h"
#include "base/containers/keys.h"
#include "base/progress/progress.h"
#include "input/io/encoding.h"
#include "input/io/files_read.h"

#include <errno.h>
#include <sys/stat.h>

#define ZLIB_CONST
#include <zlib.h>

/* Every block but the last is full, so the digest does not depend on how the bytes arrived. */
enum { BLOCK_BYTES = 2 * STREAM_HEAD_BYTES, GZIP_WINDOW = 16 + MAX_WBITS };
enum { GZIP_ALLOWANCE_BYTES = 64 << 20 }; /* up to here, any ratio is harmless */

struct stream {
    const char *name;
    FILE *file;                     /* NULL: `memory` */
    int64_t file_bytes, read_bytes; /* its size, or 0 if that is unknown; and so far */
    const unsigned char *memory;
    size_t memory_left;

    bool gzipped, inside_member;
    z_stream inflater;
    unsigned char *packed;

    unsigned char *block; /* preceded by room for a character cut by the block before */
    size_t block_length, carried;
    int64_t total_bytes, packed_bytes; /* so far: after decompression, and before */
    uint64_t digest;
    bool ended;

    struct encoding encoding;
    const char *given_encoding;
    struct buffer converted;
    uint32_t lines;   /* that have ended, counted only under a given encoding */
    const char *text; /* in `block` or `converted` */
    size_t text_length;
    bool text_unread;
    char *head;
    size_t head_length;
};

#define fail_in(stream, err, ...)                                                                  \
    fail_at(err, (struct origin){.file = (stream)->name}, NULL, __VA_ARGS__)

static bool refuse_size(const struct stream *stream, struct error *err)
{
    return fail_in(stream, err, "holds more than %d GiB; split it, or export a shorter period",
                   (int)(MAX_INPUT_BYTES >> 30));
}

/* A file's size is known before any of it is read. */
static bool check_file_size(struct stream *stream, struct error *err)
{
    struct stat status;
    if (!stream->file)
        return true;
    if (fstat(fileno(stream->file), &status) == 0 && S_ISREG(status.st_mode))
        stream->file_bytes = status.st_size;
    else
        progress_pause(); /* what feeds a pipe may first ask for a password */
    return stream->file_bytes <= MAX_INPUT_BYTES || refuse_size(stream, err);
}

static bool read_raw(struct stream *stream, unsigned char *into, size_t *length, struct error *err)
{
    if (stream->file) {
        *length = fread(into, 1, BLOCK_BYTES, stream->file);
        if (ferror(stream->file))
            return fail_in(stream, err, "cannot be read (%s); give the path of a readable file",
                           strerror(errno));
        stream->read_bytes += (int64_t)*length;
        progress_reading(stream->name, stream->file_bytes
                                           ? (double)stream->read_bytes / (double)stream->file_bytes
                                           : -1);
        return true;
    }
    *length = MIN(stream->memory_left, BLOCK_BYTES);
    if (*length) {
        memcpy(into, stream->memory, *length);
        stream->memory += *length;
        stream->memory_left -= *length;
    }
    return true;
}

static bool inflate_block(struct stream *stream, struct error *err)
{
    z_stream *inflater = &stream->inflater;
    inflater->next_out = stream->block;
    inflater->avail_out = BLOCK_BYTES;
    while (inflater->avail_out) {
        if (!inflater->avail_in) {
            size_t length = 0;
            if (!read_raw(stream, stream->packed, &length, err))
                return false;
            inflater->next_in = stream->packed;
            inflater->avail_in = (uInt)length;
        }
        if (!stream->inside_member && !inflater->avail_in)
            break;
        if (!stream->inside_member && !*inflater->next_in) { /* tape-style padding */
            inflater->next_in++;
            inflater->avail_in--;
            continue;
        }
        stream->packed_bytes += inflater->avail_in;
        int status = inflate(inflater, Z_NO_FLUSH);
        stream->packed_bytes -= inflater->avail_in;
        stream->inside_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(inflater);
        else if (status != Z_OK)
            return fail_in(stream, err, "the gzip data is %s; copy or download the file again",
                           status == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    stream->block_length = BLOCK_BYTES - inflater->avail_out;
    return true;
}

static bool read_block(struct stream *stream, struct error *err)
{
    return stream->gzipped ? inflate_block(stream, err)
                           : read_raw(stream, stream->block, &stream->block_length, err);
}

static bool convert_block(struct stream *stream, char *at, const char *end)
{
    buffer_clear(&stream->converted);
    bool converted =
        encoding_convert(&stream->encoding, &at, end, stream->ended, &stream->converted);
    stream->text = buffer_text(&stream->converted);
    stream->text_length = stream->converted.length;
    stream->carried = (size_t)(end - at);
    if (!converted || stream->carried > LONGEST_CHARACTER_BYTES)
        return false;
    memmove(stream->block - stream->carried, at, stream->carried);
    return true;
}

static bool decode_block(struct stream *stream, size_t skip, struct error *err)
{
    stream->total_bytes += (int64_t)stream->block_length;
    if (stream->total_bytes > MAX_INPUT_BYTES)
        return refuse_size(stream, err);
    if (stream->gzipped && stream->total_bytes > GZIP_ALLOWANCE_BYTES &&
        stream->total_bytes / MAX_GZIP_RATIO > stream->packed_bytes)
        return fail_in(stream, err,
                       "unpacks to more than %d times its size, which no real export does; if it "
                       "is the right file, decompress it first",
                       MAX_GZIP_RATIO);
    stream->digest = hash_bytes(stream->digest, stream->block, stream->block_length);
    stream->ended = stream->block_length < BLOCK_BYTES;

    char *at = (char *)stream->block - stream->carried + skip;
    const char *end = (char *)stream->block + stream->block_length;
    stream->text = at;
    stream->text_length = (size_t)(end - at);
    stream->text_unread = true;
    bool decoded = encoding_leaves(&stream->encoding, at, stream->text_length) ||
                   convert_block(stream, at, end);
    for (size_t i = 0; stream->encoding.given && i < stream->text_length; i++)
        stream->lines += stream->text[i] == '\n';
    bool binary = memchr(stream->text, '\0', stream->text_length);
    bool cut_short = stream->ended && stream->carried;
    if (!decoded || (stream->encoding.given && (binary || cut_short)))
        return fail_at(err, (struct origin){stream->name, stream->lines + 1}, NULL,
                       "cannot be read as %.40s; give the file's own encoding with --encoding, or "
                       "save it as UTF-8",
                       stream->encoding.name);

    if (binary)
        return fail_in(stream, err, "holds NUL bytes, so it is not text; export it as CSV or JSON");
    return !cut_short ||
           fail_in(stream, err, "is cut short inside a character; copy or save it again");
}

static bool has_magic(const struct stream *stream, size_t offset, const char *magic)
{
    return stream->block_length >= offset + strlen(magic) &&
           memcmp(stream->block + offset, magic, strlen(magic)) == 0;
}

static bool refuse_containers(const struct stream *stream, struct error *err)
{
    static const struct {
        size_t offset;
        const char *magic, *advice;
    } containers[] = {
        {0, "PK\x03\x04", "an Excel workbook or a zip archive; save the sheet as CSV, or unzip it"},
        {0, "\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
        {0, "PAR1\x15", "a Parquet file; export it as CSV"},
        {0, "%PDF-", "a PDF document; export the table as CSV"},
        {4, "1AY&SY", "compressed with bzip2; pipe it through bzcat and give - as the file"},
        {0, "\3757zXZ", "compressed with xz; pipe it through xzcat and give - as the file"},
        {0, "\x28\xb5\x2f\xfd",
         "compressed with zstd; pipe it through zstdcat and give - as the file"},
    };
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (has_magic(stream, containers[i].offset, containers[i].magic))
            return fail_in(stream, err, "is %s", containers[i].advice);
    if (has_magic(stream, 257, "ustar") && memchr(stream->block, '\0', 257))
        return fail_in(stream, err, "is a tar archive; unpack it and give the file inside");
    return true;
}

static bool begin_inflating(struct stream *stream, struct error *err)
{
    if (inflateInit2(&stream->inflater, GZIP_WINDOW) != Z_OK)
        return fail_in(stream, err, "zlib could not start; decompress the file first");
    stream->gzipped = true;
    stream->packed = memcpy(allocate(BLOCK_BYTES, 1), stream->block, stream->block_length);
    stream->inflater.next_in = stream->packed;
    stream->inflater.avail_in = (uInt)stream->block_length;
    return read_block(stream, err);
}

static struct stream *start(struct stream source, struct error *err)
{
    enum { ROOM = LONGEST_CHARACTER_BYTES + BLOCK_BYTES };
    struct stream *stream = duplicate(&source, 1, sizeof source);
    stream->block = (unsigned char *)reallocate(NULL, ROOM, 1) + LONGEST_CHARACTER_BYTES;

    if (!check_file_size(stream, err) || !read_block(stream, err) ||
        (has_magic(stream, 0, "\x1f\x8b") && !begin_inflating(stream, err)) ||
        !refuse_containers(stream, err) ||
        !decode_block(stream,
                      encoding_choose(&stream->encoding, stream->given_encoding,
                                      (char *)stream->block, stream->block_length),
                      err)) {
        stream_close(stream);
        return NULL;
    }
    stream->head_length = MIN(stream->text_length, STREAM_HEAD_BYTES);
    stream->head = memcpy(allocate(stream->head_length + 1, 1), stream->text, stream->head_length);
    return stream;
}

struct stream *stream_from_memory(const char *name, const void *bytes, size_t length,
                                  struct error *err)
{
    return start((struct stream){.name = name, .memory = bytes, .memory_left = length}, err);
}

struct stream *stream_open(const char *path, const char *encoding, struct error *err)
{
    if (same_text(path, "-")) {
        files_read_add(path);
        return start((struct stream){.name = "stdin", .file = stdin, .given_encoding = encoding},
                     err);
    }

    struct origin origin = {.file = path};
    if (starts_with(path, "builtin:")) {
        const struct asset *asset = asset_find(path + strlen("builtin:"));
        if (asset)
            return stream_from_memory(path, asset->text, asset->length, err);
        error_set(err, ERROR_INPUT, origin, NULL, "is not built in; see `packsim list scenarios`");
        return NULL;
    }
    FILE *file = fopen(path, "rb");
    if (file) {
        files_read_add(path);
        return start((struct stream){.name = path, .file = file, .given_encoding = encoding}, err);
    }
    error_set(err, ERROR_INPUT, origin, NULL, "cannot be opened (%s); check the path",
              strerror(errno));
    return NULL;
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    if (stream->file)
        progress_reading(NULL, 1);
    if (stream->file && stream->file != stdin)
        fclose(stream->file);
    if (stream->gzipped)
        inflateEnd(&stream->inflater);
    FREE_ALL(stream->packed, stream->block - LONGEST_CHARACTER_BYTES);
    buffer_release(&stream->converted);
    encoding_release(&stream->encoding);
    FREE_ALL(stream->head, stream);
}

const char *stream_name(const struct stream *stream)
{
    return stream->name;
}

const char *stream_head(const struct stream *stream, size_t *length)
{
    if (length)
        *length = stream->head_length;
    return stream->head;
}

bool stream_next(struct stream *stream, const char **bytes, size_t *length, struct error *err)
{
    if (!stream->text_unread && !stream->ended &&
        !(read_block(stream, err) && decode_block(stream, 0, err)))
        return false;
    *bytes = stream->text;
    *length = stream->text_unread ? stream->text_length : 0;
    stream->text_unread = false;
    return true;
}

uint64_t stream_digest(const struct stream *stream)
{
    return stream->digest;
}

const char *stream_other_encoding(const struct stream *stream)
{
    const struct encoding *encoding = &stream->encoding;
    return !encoding->not_utf8 ? NULL : encoding->given ? encoding->name : "Windows-1252";
}
