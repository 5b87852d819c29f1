#include "model/pods/recorded_devices.h"

#include <ctype.h>

void recorded_devices_add(struct buffer *text, struct ps_site site)
{
    buffer_add(text, text->length ? "|" : "");
    if (site.device < 0)
        buffer_add(text, site.device == PS_DEVICE_GONE ? "gone" : "any");
    else
        buffer_format(text, "%d", site.device);
    if (site.device >= 0 && site.start >= 0)
        buffer_format(text, ":%d", site.start);
}

/* Returns what follows a number below `limit`, or NULL. */
static const char *number_below(const char *text, long limit, long *number)
{
    char *end = NULL;
    *number = isdigit((unsigned char)*text) ? strtol(text, &end, 10) : limit;
    return *number < limit ? end : NULL;
}

static const char *parse_entry(const char *text, struct ps_site *site)
{
    long device = PS_DEVICE_ANY, start = -1;
    text += strspn(text, " ");
    if (starts_with(text, "gone")) {
        device = PS_DEVICE_GONE;
        text += strlen("gone");
    } else if (starts_with(text, "any")) {
        text += strlen("any");
    } else if ((text = number_below(text, PS_MAX_NODE_DEVICES, &device)) && *text == ':') {
        text = number_below(text + 1, PS_MAX_MIG_SLICES, &start);
    }
    *site = (struct ps_site){(int16_t)device, (int8_t)start};
    return text ? text + strspn(text, " ") : NULL;
}

struct ps_site *recorded_devices_parse(const char *text, size_t *count)
{
    struct ps_site *sites = NULL, site;
    size_t capacity = 0;
    for (*count = 0; text && (text = parse_entry(text, &site)); text++) {
        APPEND(sites, *count, capacity, site);
        if (!*text)
            return sites;
        if (*text != '|')
            break;
    }
    free(sites);
    *count = 0;
    return NULL;
}
