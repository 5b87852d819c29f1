#include "base/progress/progress.h"

#include "base/base.h"
#include "base/number.h"
#include "base/progress/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
/* A line that wraps cannot be erased, so the terminal is told to cut it at its edge. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

enum { BAR_CELLS = 20, DETAIL_BYTES = 128, REDRAWN_MS = 100, PIPE_BYTES = 1 << 16 };
static const double FIRST_SHOWN_S = 0.5;

struct activity {
    const char *label; /* NULL if there is none */
    char detail[DETAIL_BYTES];
    double done, began_s;
};

static struct {
    bool started; /* set before there is another thread; the rest is under the lock */
    pthread_mutex_t lock;
    struct activity stage, file;
    double shown_from_s;
    int messages[2];              /* the pipe that children have as their standard error */
    bool in_message;              /* a child's last line has yet to end */
    atomic_bool drawn, abandoned; /* a signal handler uses these without the lock */
} line = {.lock = PTHREAD_MUTEX_INITIALIZER, .messages = {-1, -1}};

static void erase(void)
{
    if (atomic_exchange(&line.drawn, false))
        (void)!write(STDERR_FILENO, ERASE_LINE, sizeof ERASE_LINE - 1);
}

static void pass_on_messages(void)
{
    static char text[PIPE_BYTES];
    ssize_t length = line.messages[0] < 0 ? 0 : read(line.messages[0], text, sizeof text);
    if (length <= 0)
        return;
    erase();
    fwrite(text, 1, (size_t)length, stderr);
    line.in_message = text[length - 1] != '\n';
}

static void draw(const struct activity *activity)
{
    double done = fmin(activity->done, 1), spent_s = monotonic_s() - activity->began_s;
    SCOPED(buffer) text = {0};
    buffer_add(&text, activity->label);
    if (done >= 0) {
        buffer_add(&text, " [");
        for (int cell = 0; cell < BAR_CELLS; cell++)
            buffer_add(&text, cell < done * BAR_CELLS ? "#" : "-");
        buffer_format(&text, "] %3.0f%%", floor(100 * done));
    }
    if (*activity->detail)
        buffer_format(&text, "  %s", activity->detail);
    if (done > 0.02 && done < 1)
        buffer_format(&text, "  %s left", human_duration(ceil(spent_s * (1 - done) / done)).text);
    else
        buffer_format(&text, "  %s", human_duration(ceil(spent_s)).text);
    blank_controls(text.text);
    fprintf(stderr, WRAP_OFF ERASE_LINE "%s" WRAP_ON, text.text);
    line.drawn = true;
}

static void *keep_drawing(void *nothing)
{
    for (struct pollfd messages = {.fd = -1, .events = POLLIN};;) {
        poll(&messages, 1, REDRAWN_MS);
        pthread_mutex_lock(&line.lock);
        messages.fd = line.messages[0];
        pass_on_messages();
        if (monotonic_s() >= line.shown_from_s && !line.in_message && !line.abandoned)
            draw(line.file.label ? &line.file : &line.stage);
        pthread_mutex_unlock(&line.lock);
    }
    return nothing;
}

static void begin(struct activity *activity, const char *label)
{
    *activity = (struct activity){.label = label, .done = -1, .began_s = monotonic_s()};
    line.shown_from_s = fmin(line.shown_from_s, activity->began_s + FIRST_SHOWN_S);
}

static void advance(struct activity *activity, double done, const char *detail)
{
    activity->done = done;
    snprintf(activity->detail, sizeof activity->detail, "%s", detail ? detail : "");
}

void progress_start(void)
{
    pthread_t thread;
    line.shown_from_s = HUGE_VAL;
    begin(&line.stage, "Preparing");
    line.started = pthread_create(&thread, NULL, keep_drawing, NULL) == 0;
    if (line.started)
        pthread_detach(thread);
}

void progress_stage(const char *label)
{
    if (!line.started)
        return;
    pthread_mutex_lock(&line.lock);
    begin(&line.stage, label);
    pthread_mutex_unlock(&line.lock);
}

void progress_update(double done, const char *detail)
{
    if (!line.started)
        return;
    pthread_mutex_lock(&line.lock);
    advance(&line.stage, done, detail);
    pthread_mutex_unlock(&line.lock);
}

void progress_reading(const char *name, double done)
{
    if (!line.started)
        return;
    pthread_mutex_lock(&line.lock);
    if (!name)
        line.file.label = NULL;
    else if (!line.file.label)
        begin(&line.file, "Reading");
    advance(&line.file, done, name);
    pthread_mutex_unlock(&line.lock);
}

void progress_pause(void)
{
    if (!line.started)
        return;
    pthread_mutex_lock(&line.lock);
    pass_on_messages();
    erase();
    if (line.in_message)
        fputc('\n', stderr);
    line.in_message = false;
    line.file.label = NULL;
    line.shown_from_s = HUGE_VAL;
    pthread_mutex_unlock(&line.lock);
}

void progress_abandon(void)
{
    line.abandoned = true;
    erase();
}

int progress_child_stderr(void)
{
    if (!line.started)
        return STDERR_FILENO;
    pthread_mutex_lock(&line.lock);
    if (line.messages[0] < 0 && pipe(line.messages) == 0) {
        fcntl(line.messages[0], F_SETFL, O_NONBLOCK);
        fcntl(line.messages[0], F_SETFD, FD_CLOEXEC);
        fcntl(line.messages[1], F_SETFD, FD_CLOEXEC);
    }
    int descriptor = line.messages[1] < 0 ? STDERR_FILENO : line.messages[1];
    pthread_mutex_unlock(&line.lock);
    return descriptor;
}
