#include "session/plugins/child.h"

#include "base/progress/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { DEFAULT_PATIENCE_S = 60, MOST_PATIENCE_S = 1000000, MOST_ANSWER_BYTES = 1 << 16 };

static int patience_ms(void)
{
    const char *given = getenv("PACKSIM_EXEC_TIMEOUT");
    double seconds = given ? strtod(given, NULL) : 0;
    return (int)ceil(1000 * (seconds > 0 ? fmin(seconds, MOST_PATIENCE_S) : DEFAULT_PATIENCE_S));
}

static int spawn(struct child *child, const char *command, const char *folder, int input,
                 int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, progress_child_stderr(), STDERR_FILENO);
    const char *words[] = {"sh",    "-c", "CDPATH= cd -- \"$1\" && exec sh -c \"$2\"", "sh", folder,
                           command, NULL};
    int failure =
        posix_spawn(&child->pid, "/bin/sh", &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool child_start(struct child *child, const char *command, const char *folder, struct buffer *why)
{
    /* Another thread's child must not inherit these pipes, or this one would never see them end. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int ends[4] = {-1, -1, -1, -1};
    pthread_mutex_lock(&lock);
    int failure = pipe(ends) || pipe(ends + 2) ? errno : 0;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    *child = (struct child){.to = ends[1], .from = ends[2], .patience_ms = patience_ms()};
    failure = failure ? failure : spawn(child, command, folder, ends[0], ends[3]);
    pthread_mutex_unlock(&lock);
    close(ends[0]);
    close(ends[3]);
    fcntl(child->to, F_SETFL, O_NONBLOCK);
    if (failure)
        buffer_format(why, "could not be started: %s", strerror(failure));
    return !failure;
}

/* Ends its input and waits for it, for as long as for an answer. Returns its status. */
static int reap(struct child *child)
{
    int status = 0;
    close(child->to);
    child->to = -1;
    for (int waited_ms = 0; child->pid && waitpid(child->pid, &status, WNOHANG) == 0; waited_ms++) {
        if (waited_ms >= child->patience_ms)
            kill(child->pid, SIGKILL);
        poll(NULL, 0, 1);
    }
    child->pid = 0;
    return status;
}

static bool has_ended(struct child *child, struct buffer *why)
{
    int status = reap(child);
    if (WIFSIGNALED(status))
        buffer_format(why, "was ended by signal %d", WTERMSIG(status));
    else
        buffer_format(why, "exited with status %d", WEXITSTATUS(status));
    buffer_add(why, " before it answered; it must answer every line until its input ends");
    return false;
}

/* It is beyond help, so nobody need wait for it. */
static bool give_up(struct child *child, struct buffer *why, const char *words)
{
    buffer_add(why, words);
    child->patience_ms = 0;
    return false;
}

bool child_ask(struct child *child, const struct buffer *line, struct buffer *why)
{
    struct buffer *answer = &child->answer;
    buffer_clear(answer);
    size_t sent = 0;
    const char *end = NULL;
    while (!end && answer->length <= MOST_ANSWER_BYTES) {
        struct pollfd waits[] = {{child->from, POLLIN, 0}, {child->to, POLLOUT, 0}};
        int ready = poll(waits, sent < line->length ? 2 : 1, child->patience_ms);
        if (ready == 0) {
            buffer_format(why, "gave no answer in %g s", child->patience_ms / 1000.0);
            return give_up(child, why,
                           "; flush its output after each line, or raise PACKSIM_EXEC_TIMEOUT");
        }
        char piece[4096];
        ssize_t count = ready < 0 ? -1
                        : waits[0].revents
                            ? read(child->from, piece, sizeof piece)
                            : write(child->to, line->text + sent, line->length - sent);
        if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN))
            return has_ended(child, why);
        if (count > 0 && waits[0].revents)
            buffer_add_n(answer, piece, (size_t)count);
        else if (count > 0)
            sent += (size_t)count;
        end = memchr(buffer_text(answer), '\n', answer->length);
    }
    if (sent == line->length && end == answer->text + answer->length - 1)
        return true;
    blank_controls(answer->text);
    buffer_format(why, "wrote '%.60s'", answer->text);
    return give_up(child, why,
                   ", which is not one line for the one that it was sent; write anything else to "
                   "standard error");
}

void child_stop(struct child *child)
{
    close(child->from);
    (void)reap(child);
    buffer_release(&child->answer);
}
