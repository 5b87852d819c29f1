/* Classes, claims and templates, kept so that pods can look them up whatever the order of a file.
 */
#pragma once

#include "input/kubernetes/object.h"

struct dra_object {
    const char *key; /* "KIND/NAMESPACE/NAME" */
    const char *file;
    const struct value *spec, *status;
    const char *holder, *holder_node; /* of a claim: the first pod seen running with it, or NULL */
};

/* A zeroed list is empty. It lives in one arena. */
struct dra_objects {
    struct dra_object *items;
    size_t count, capacity;
    bool has_classes;
};

/* Keeps it, if it is one of the three kinds. */
bool dra_objects_add(struct dra_objects *objects, const struct value *object, const char *file,
                     struct arena *arena);

/* After the last addition, and before the first search. */
void dra_objects_sort(struct dra_objects *objects);

/* NULL if there is none, or no list. A `space` of NULL is the default one. */
struct dra_object *dra_objects_find(const struct dra_objects *objects, const char *kind,
                                    const char *space, const char *name);

/* A copy, less the bulky members that no reader looks at. NULL stays NULL. */
const struct value *keep_value(const struct value *value, struct arena *arena);

/* As each_object, but the three kinds go to `objects`, and all of them are there, sorted, before an
 * object with claims is visited. To keep the order, whatever follows that one waits in memory. */
bool each_object_after_claims(struct stream *stream, struct dra_objects *objects,
                              struct arena *arena,
                              bool (*visit)(void *context, const struct value *object,
                                            struct error *err),
                              void *context, struct error *err);
