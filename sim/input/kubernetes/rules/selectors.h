/* Kubernetes' labels and selectors, written in the engine's syntax. */
#pragma once

#include "input/kubernetes/object.h"

/* Each adds to `text`, after a "|" unless that is empty or at the start of a line. */

/* It leaves out labels that Kubernetes would refuse, and that no selector could name. */
void write_labels(struct buffer *text, const struct value *labels);

/* False, with part of it written, for what Kubernetes would refuse. */
bool write_requirement(struct buffer *text, const char *key, const char *sign, const char *value);
bool write_expressions(struct buffer *text, const struct value *list);
bool write_label_selector(struct buffer *text, const struct value *selector);

/* A Namespace or a PriorityClass. */
bool is_kube_object(const struct value *object);
bool read_kube_object(const struct value *object, const char *file, struct kube_objects *objects,
                      struct arena *arena, struct error *err);
