/* Kubernetes objects in JSON or YAML. The readers are in input/kubernetes/. */
#include "input/format.h"

#include "input/kubernetes/object.h"

/* Does `word` end a key of a map somewhere? In a table it would be followed by "=" or a comma. */
static bool has_key(const char *head, const char *word, const char *rest_of_key)
{
    for (const char *at = head; (at = strstr(at, word));) {
        at += strlen(word);
        at += strspn(at, rest_of_key);
        const char *colon = at + strspn(at, "\"' ");
        if (*colon == ':' && (colon > at || strchr(" \r\n", colon[1])))
            return true;
    }
    return false;
}

/* Past comments, a document begins with a bracket, a dash or a key. */
static bool is_document(const char *head)
{
    const char *at = head + strspn(head, " \t\r\n");
    while (*at == '#' || *at == '%') {
        at += strcspn(at, "\n");
        at += strspn(at, " \t\r\n");
    }
    size_t key = strcspn(at, ":,;\t\n ");
    return *at == '{' || *at == '[' || starts_with(at, "---") || starts_with(at, "- ") ||
           (key && at[key] == ':' && strchr(" \r\n", at[key + 1]));
}

static enum likeness recognise(const struct stream *stream, enum input_kind kind,
                               const struct read_options *options UNUSED)
{
    static const char label_letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    static const char *const keys[] = {"apiVersion", "kind", "metadata", "items", "\nAnnotations"};
    static const char *const domains[] = {".io/", ".com/", ".ai/"};
    size_t length;
    const char *head = stream_head(stream, &length);

    if (kind == INPUT_EVENTS || !is_document(head))
        return UNLIKE;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (has_key(head, keys[i], ""))
            return CERTAIN;
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        if (has_key(head, domains[i], label_letters))
            return CERTAIN;
    return UNLIKE;
}

const struct format format_kubernetes = {
    .name = "kubernetes",
    .summary = "nodes, pods, workload manifests and KAI queues, as JSON or YAML",
    .recognise = recognise,
    .read_cluster = read_kubernetes_nodes,
    .read_workload = read_kubernetes_pods,
    .read_queues = read_kubernetes_queues,
};
