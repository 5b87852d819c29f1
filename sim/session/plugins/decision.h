/* The lines that --policy exec: sends and gets, as docs/reference/exec.md describes them. */
#pragma once

#include "packsim.h"
#include "report/files/json.h"

/* Each adds to the open object, but for an event, which goes in the open array. */
void describe_setup(struct json *json, const struct ps_policy_setup *setup);
void describe_event(struct json *json, const char *event, const struct ps_moment *moment,
                    const struct ps_booking *booking);

/* Of the empty nodes of a type only the first is a candidate. Fills `listed` with the index of each
 * candidate's offer, and counts them. */
size_t describe_decision(struct json *json, const struct ps_policy_setup *setup,
                         const struct ps_moment *moment, const struct ps_offer *offers,
                         size_t count, size_t *listed);

/* Sets `chosen` to the index of an offer, and perhaps that offer's picks. False if the text is no
 * answer to these candidates. */
bool read_answer(const char *text, struct ps_offer *offers, const size_t *listed, size_t candidates,
                 size_t *chosen);
