#define _GNU_SOURCE /* NOLINT: for dladdr */
#include "session/plugins/plugin.h"

#include "input/io/paths.h"
#include "session/load.h"
#include "session/plugins/crash.h"
#include "session/scenario.h"

#include <dlfcn.h>
#include <errno.h>

static bool is_library(const char *name)
{
    return ends_with(name, ".so") || ends_with(name, ".dylib");
}

const char *plugin_name_part(const char *text, struct arena *arena)
{
    for (const char *end = text;; end++) {
        end += strcspn(end, ":");
        const char *name = arena_text_n(arena, text, (size_t)(end - text));
        if (is_library(name))
            return name;
        if (!*end || !strchr(name, '/'))
            return arena_text_n(arena, text, strcspn(text, ":"));
    }
}

const char *plugin_label(const char *text)
{
    SCOPED(arena) arena = {0};
    const char *name = plugin_name_part(text, &arena);
    return text + (base_name(name) - name);
}

bool names_plugin(const char *name)
{
    return is_library(name) || strchr(name, '/');
}

bool may_run_code(const struct arguments *arguments, const struct argument *value, const char *what,
                  struct error *err)
{
    return argument_is_trusted(arguments, value) ||
           fail_argument(err, value,
                         "%.400s, which can run any code; if you trust it, add --allow-plugins",
                         what);
}

static const char *file_of(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fname : NULL;
}

bool plugin_open(struct plugin *plugin, const struct arguments *arguments,
                 const struct argument *value, const char *name, struct error *err)
{
    SCOPED(arena) arena = {0};
    *plugin = (struct plugin){0};
    if (!may_run_code(arguments, value, arena_format(&arena, "%.300s is a plug-in", name), err))
        return false;
    if (value->source == FROM_SCENARIO)
        name = path_beside(arguments_scenario(arguments), name, &arena);
    /* With no slash, dlopen would search the system's folders. */
    const char *path = strchr(name, '/') ? name : arena_format(&arena, "./%s", name);
    if (!digest_file(path, &plugin->digest))
        return fail_argument(err, value, "cannot open %.300s: %s; check the plug-in's path", path,
                             strerror(errno));
    files_read_add(path);
    watch_for_crash(path, file_of);
    plugin->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return plugin->library ||
           fail_argument(err, value,
                         "cannot load the plug-in: %.500s; build it with `cc -shared -fPIC`",
                         dlerror());
}

void plugin_close(struct plugin *plugin)
{
    if (plugin->library)
        dlclose(plugin->library);
    *plugin = (struct plugin){0};
}

const void *plugin_symbol(const struct plugin *plugin, const char *name)
{
    return dlsym(plugin->library, name);
}
