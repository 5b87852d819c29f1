#include "base/progress/progress.h"

#include "base/base.h"
#include "base/number.h"
#include "base/progress/clock.h"

#include <pthread.h>
#include <time.h>

#define ERASE_LINE "\r\033[K"
/* A line that wraps cannot be erased, so the terminal is told to cut it at its edge. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

enum { BAR_CELLS = 20, DETAIL_BYTES = 128, REDRAWN_NS = 100000000 };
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
    bool drawn;
} line = {.lock = PTHREAD_MUTEX_INITIALIZER};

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
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = REDRAWN_NS}, NULL);
        pthread_mutex_lock(&line.lock);
        if (monotonic_s() >= line.shown_from_s)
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
    if (line.drawn)
        fputs(ERASE_LINE, stderr);
    line.drawn = false;
    line.file.label = NULL;
    line.shown_from_s = HUGE_VAL;
    pthread_mutex_unlock(&line.lock);
}
