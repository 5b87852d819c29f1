#include "session/plugins/crash.h"

#include "base/base.h"
#include "base/parallel.h"
#include "base/progress/progress.h"

#include <execinfo.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MOST_FRAMES = 64, EXIT_BAD_PLUGIN = 2 };

static const struct {
    int number;
    const char *words;
} faults[] = {{SIGSEGV, "a bad memory access, or too deep a recursion"},
              {SIGBUS, "a bad memory access"},
              {SIGFPE, "a division by zero"},
              {SIGILL, "an illegal instruction"},
              {SIGTRAP, "a trap"},
              {SIGABRT, "abort, as after a failed assertion"}};

static struct watched_plugin {
    struct watched_plugin *next;
    char *path;
} * watched;

static const char *(*file_of_address)(const void *address);

static void say(const char *text)
{
    progress_abandon();
    (void)!write(STDERR_FILENO, text, strlen(text));
}

static const struct watched_plugin *plugin_on_stack(void)
{
    void *frames[MOST_FRAMES];
    for (int i = 0, count = backtrace(frames, MOST_FRAMES); i < count; i++)
        for (const struct watched_plugin *each = watched; each; each = each->next)
            if (same_text(file_of_address(frames[i]), each->path))
                return each;
    return NULL;
}

static void blame(const struct watched_plugin *plugin, const char *did, const char *how)
{
    say("the plug-in ");
    say(plugin->path);
    say(did);
    say(how);
    say("; build it with -g and run the same command under a debugger\n");
    _exit(EXIT_BAD_PLUGIN);
}

/* Threads that run the same plug-in fail together, and one message is enough. */
static void wait_unless_first(void)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reported))
        pause();
}

static void on_fault(int number)
{
    wait_unless_first();
    size_t fault = 0;
    while (faults[fault].number != number)
        fault++;
    const struct watched_plugin *plugin = plugin_on_stack();
    if (plugin)
        blame(plugin, " crashed: ", faults[fault].words);
    say("packsim crashed with plug-ins loaded, which may have damaged its memory:");
    for (plugin = watched; plugin; plugin = plugin->next) {
        say(" ");
        say(plugin->path);
    }
    say("; if it also crashes without them, please report it\n");
    signal(number, SIG_DFL);
    raise(number);
}

static void on_exit_call(void)
{
    static _Thread_local bool has_looked;
    const struct watched_plugin *plugin = has_looked ? NULL : plugin_on_stack();
    has_looked = true;
    if (!plugin)
        return;
    wait_unless_first();
    blame(plugin, " ended the program: ", "it called exit");
}

void watch_for_crash(const char *path, const char *(*file_of)(const void *address))
{
    struct watched_plugin *plugin = allocate(1, sizeof *plugin);
    *plugin = (struct watched_plugin){watched, duplicate_text(path)};
    file_of_address = file_of;
    /* The first backtrace loads a library, which a signal handler must not do. */
    (void)plugin_on_stack();
    watched = plugin;
    if (plugin->next)
        return;
    use_signal_stacks();
    struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i].number, &action, NULL);
    /* Each thread that calls exit uses up one of these, and one that found none would succeed. */
    for (int i = 0; i < MAX_THREADS; i++)
        atexit(on_exit_call);
}
