/* JSON through yajl. Several values in a row, as jq writes them, are several documents. */
#include "input/io/document_builder.h"

#include <yajl/yajl_parse.h>

struct json_reader {
    yajl_handle parser;
    struct builder *builder;
    struct error *err;
    const char *piece;
    size_t counted; /* bytes of the piece whose line breaks are in `line` */
    size_t length;
    size_t quiet_bytes; /* since the last event */
    uint32_t line;
};

static void count_lines(struct json_reader *json, size_t until)
{
    until = MIN(until, json->length);
    while (json->counted < until) {
        const char *at = memchr(json->piece + json->counted, '\n', until - json->counted);
        json->line += at && json->line < UINT32_MAX;
        json->counted = at ? (size_t)(at - json->piece) + 1 : until;
    }
}

static int emit(void *context, enum token_kind kind, const char *text, size_t length)
{
    struct json_reader *json = context;
    count_lines(json, yajl_get_bytes_consumed(json->parser));
    json->quiet_bytes = 0;
    return builder_take(json->builder, (struct token){kind, json->line, text, length}, json->err);
}

static int on_null(void *context)
{
    return emit(context, TOKEN_NULL, NULL, 0);
}

static int on_boolean(void *context, int value)
{
    const char *text = value ? "true" : "false";
    return emit(context, TOKEN_TEXT, text, strlen(text));
}

static int on_number(void *context, const char *text, size_t length)
{
    return emit(context, TOKEN_TEXT, text, length);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    return emit(context, TOKEN_TEXT, (const char *)text, length);
}

static int on_map(void *context)
{
    return emit(context, TOKEN_MAP, NULL, 0);
}

static int on_list(void *context)
{
    return emit(context, TOKEN_LIST, NULL, 0);
}

static int on_end(void *context)
{
    return emit(context, TOKEN_END, NULL, 0);
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_map,
    .yajl_map_key = on_string,
    .yajl_end_map = on_end,
    .yajl_start_array = on_list,
    .yajl_end_array = on_end,
};

static yajl_handle new_parser(const yajl_callbacks *handlers, void *context)
{
    yajl_handle parser = yajl_alloc(handlers, NULL, context);
    yajl_config(parser, yajl_allow_multiple_values, 1);
    return parser;
}

bool json_begins(const char *head, size_t length)
{
    yajl_handle parser = new_parser(NULL, NULL);
    bool valid = yajl_parse(parser, (const unsigned char *)head, length) == yajl_status_ok;
    yajl_free(parser);
    return valid;
}

static bool refuse_syntax(struct json_reader *json, const char *file)
{
    if (json->length == 0)
        return fail_at(json->err, (struct origin){file, json->line}, NULL,
                       "the JSON ends in the middle of a value; the file is cut short, so write "
                       "it again");
    unsigned char *problem = yajl_get_error(json->parser, 0, NULL, 0);
    const char *text = (const char *)problem;

    count_lines(json, yajl_get_bytes_consumed(json->parser));
    error_set(json->err, ERROR_INPUT, (struct origin){file, json->line}, NULL,
              "not valid JSON (%.*s); correct this line", (int)strcspn(text, "\n"), text);
    yajl_free_error(json->parser, problem);
    return false;
}

static bool parse_pieces(struct json_reader *json, struct stream *stream)
{
    do {
        if (!stream_next(stream, &json->piece, &json->length, json->err))
            return false;
        json->counted = 0;
        json->quiet_bytes += json->length;
        yajl_status status =
            json->length
                ? yajl_parse(json->parser, (const unsigned char *)json->piece, json->length)
                : yajl_complete_parse(json->parser);
        if (status != yajl_status_ok)
            return status == yajl_status_error && refuse_syntax(json, stream_name(stream));
        if (json->quiet_bytes > MAX_TOKEN_BYTES)
            return refuse_long_value((struct origin){stream_name(stream), json->line}, json->err);
        count_lines(json, json->length);
    } while (json->length);
    return true;
}

bool json_parse(struct stream *stream, struct builder *builder, struct error *err)
{
    struct json_reader json = {.builder = builder, .err = err, .line = 1};
    json.parser = new_parser(&callbacks, &json);
    bool ok = parse_pieces(&json, stream);
    yajl_free(json.parser);
    return ok;
}
