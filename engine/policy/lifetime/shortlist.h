/* A score that depends on the clock cannot be remembered, so a large cluster is sampled. Its nodes
 * are kept in buckets by family and by what they have free, and a decision draws on every bucket
 * that could hold the request. Its cost then grows with the buckets, and not with the nodes. */
#pragma once

#include "policy/lifetime/wants.h"

struct lt_shortlist;

/* It has no nodes until each is updated. */
struct lt_shortlist *ps_lt_shortlist_new(struct ps_cluster *cluster, const struct lt_wants *wants);
void ps_lt_shortlist_free(struct lt_shortlist *list);
void ps_lt_shortlist_update(struct lt_shortlist *list, uint32_t ordinal);

/* The ordinal of the best of the nodes drawn, or PS_NONE if none of them fits. */
uint32_t ps_lt_shortlist_best(struct lt_shortlist *list, const struct ps_request *request);
