#include "study/compare/labels.h"

#include "base/containers/keys.h"

static const char *with_folder(const char *path)
{
    const char *start = base_name(path);
    if (start > path)
        start--;
    while (start > path && start[-1] != '/')
        start--;
    return start;
}

void labels_tell_apart(struct file_label *files, size_t count, struct arena *arena)
{
    for (int numbered = 0; numbered < 2; numbered++) {
        SCOPED(keys) labels = {0};
        FREED size_t *uses = allocate(count, sizeof *uses);
        for (size_t i = 0; i < count; i++)
            uses[keys_add_text(&labels, files[i].label)]++;
        for (size_t i = 0; i < count; i++) {
            if (uses[keys_find_text(&labels, files[i].label)] == 1)
                continue;
            if (numbered)
                files[i].label = arena_format(arena, "%s#%zu", files[i].label, i + 1);
            else if (files[i].path)
                files[i].label = with_folder(files[i].path);
        }
    }
}
