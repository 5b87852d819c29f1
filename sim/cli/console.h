/* What commands print. Notices and progress go to standard error, unless --quiet is given.
 * Printing pauses the progress, so long work that follows must name a new stage. */
#pragma once

#include "base/progress/progress.h"
#include "model/notices.h"
#include "replay/simulate.h"
#include "report/charts/chart.h"
#include "session/session.h"

void console_notices(const struct arguments *arguments, const struct notices *notices);

/* Each prints a result on standard output, and releases it. */
void console_result(struct buffer *text);
void console_report(struct report *report);

/* Prints `subject` by one of the two functions, as --json says. */
#define CONSOLE_ANSWER(arguments, subject, as_json, as_report)                                     \
    do {                                                                                           \
        struct report report_ = {0};                                                               \
        struct buffer text_ = {0};                                                                 \
        argument_flag(arguments, "json") ? as_json(subject, &text_)                                \
                                         : as_report(subject, &report_);                           \
        console_result(&text_);                                                                    \
        console_report(&report_);                                                                  \
    } while (0)

/* While it is set, nothing is printed but progress. */
void console_mute(bool mute);

/* folder_open, for a result that `packsim rerun` can repeat. */
struct folder *open_result_folder(const struct arguments *arguments, const char *path,
                                  struct input_paths inputs, struct error *err);

/* Opens the folder of --out, if that is given. No result may overwrite one of `inputs`. */
bool open_report_target(const struct arguments *arguments, struct input_paths inputs,
                        struct report_target *target, struct error *err);

/* One line, such as where the report is. */
void console_note(const struct arguments *arguments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Says where a committed result folder's page is, and why plots are missing if they are. */
void console_report_written(const struct arguments *arguments, const struct report_target *target);

/* Only on a terminal. */
void console_start_progress(const struct arguments *arguments);

/* Runs the session's inputs under a bar. Free `*prepared` after the result, even on failure. */
bool simulate_with_progress(const struct session *session, struct prepared_inputs **prepared,
                            struct result *result, struct error *err);

/* For simulate: moves the bar. */
extern const struct observer progress_observer;
