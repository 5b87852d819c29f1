/* Requests to an LLM: a table of arrival,input_tokens,output_tokens, or a public trace. */
#pragma once

#include "input/input.h"
#include "input/io/stream.h"

enum { MAX_REQUESTS = 30000000, MAX_REQUEST_TOKENS = 100000000 };

struct llm_request {
    double arrival_s;
    int32_t input_tokens, output_tokens; /* at least 1 */
};

/* A zeroed list is empty. */
struct request_list {
    struct llm_request *items; /* by arrival; the first is at 0 */
    size_t count, capacity;
    int64_t first_ms; /* the first arrival, on the file's own clock */
    int64_t input_tokens, output_tokens;
    int32_t longest; /* input and output of one request */
    struct source source;
    struct notices notices;
};

/* Does the file hold requests, as opposed to some other table? False too if it cannot be read. */
bool holds_requests(const char *path, const struct read_options *options);

/* Release the list even if this fails. */
bool read_requests(const char *path, const struct read_options *options, struct request_list *list,
                   struct error *err);

/* Drops the requests of over `most` tokens, in and out, and says how many. If that is all of them
 * they stay, and `longest` becomes the shortest. */
size_t request_list_drop_longer(struct request_list *list, int64_t most);
void request_list_release(struct request_list *list);
