#include "model/notices.h"

enum { MAX_PER_CODE = 20 };

void notices_add(struct notices *notices, const char *code, const char *format, ...)
{
    struct buffer message = {0};
    BUFFER_FORMAT_REST(&message, format);
    blank_controls(message.text);

    size_t alike = 0;
    bool repeat = false;
    for (size_t i = 0; i < notices->count; i++) {
        if (same_text(notices->items[i].code, code)) {
            alike++;
            repeat |= same_text(notices->items[i].message, message.text);
        }
    }
    if (repeat || alike > MAX_PER_CODE) {
        buffer_release(&message);
        return;
    }
    if (alike == MAX_PER_CODE) {
        buffer_clear(&message);
        buffer_format(&message, "there are more notices of this kind than the %d shown",
                      MAX_PER_CODE);
    }
    APPEND(notices->items, notices->count, notices->capacity,
           (struct notice){.code = code, .message = message.text});
}

void notices_add_all(struct notices *notices, const struct notices *more)
{
    for (size_t i = 0; i < more->count; i++)
        notices_add(notices, more->items[i].code, "%s", more->items[i].message);
}

const struct notice *notices_find(const struct notices *notices, const char *code)
{
    for (size_t i = 0; i < notices->count; i++)
        if (same_text(notices->items[i].code, code))
            return &notices->items[i];
    return NULL;
}

void notices_release(struct notices *notices)
{
    for (size_t i = 0; i < notices->count; i++)
        free(notices->items[i].message);
    free(notices->items);
    *notices = (struct notices){0};
}
