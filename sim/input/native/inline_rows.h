/* Rows written inline in a scenario, as the fields that the table readers take. */
#pragma once

#include "input/io/document.h"
#include "model/field.h"

/* A map as one row. A list in a cell becomes "a|b", and a map "k=v|k=v". The fields borrow from
 * the tree and the arena. */
bool inline_row(const struct value *map, const char *file, struct arena *arena, struct fields *row,
                struct error *err);

/* Changes with the content of the tree, but not with its layout or comments. */
uint64_t inline_digest(const struct value *tree);

/* Fails, with a suggestion, on a key of the map that is not in `known`, which ends with NULL. */
bool inline_check_keys(const struct value *map, const char *const *known, const char *file,
                       struct error *err);
