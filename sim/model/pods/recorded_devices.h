/* The text of job_detail.devices: which of its node's devices a running job is on. There is an
 * entry for each device that it asks for, its own before those of further containers, joined by
 * "|". An entry is a device's number from 0; NUMBER:START for a MIG instance; "any"; or "gone", for
 * a card that the node no longer offers. */
#pragma once

#include "base/base.h"
#include "packsim.h"

/* Adds an entry to the text. `start` is -1 but under MIG. */
void recorded_devices_add(struct buffer *text, struct ps_site site);

/* Returns the entries, for the caller to free; or NULL, with a count of 0, if `text` is NULL or is
 * not such a list. */
struct ps_site *recorded_devices_parse(const char *text, size_t *count);
