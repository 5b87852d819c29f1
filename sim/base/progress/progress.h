/* The line of progress on standard error. A thread of its own draws it, so it keeps moving through
 * work that reports nothing. Until progress_start these calls do nothing. Any thread may make them,
 * and often. A part `done` runs from 0 to 1, or is negative if unknown. */
#pragma once

/* The line first shows after half a second. */
void progress_start(void);

/* Names the work from now on. The label is not copied. */
void progress_stage(const char *label);
void progress_update(double done, const char *detail); /* `detail` may be NULL */

/* A file that is being read takes the stage's place, until a call with NULL. */
void progress_reading(const char *name, double done);

/* Erases the line, and leaves the terminal to other output until the next stage or file. */
void progress_pause(void);

/* Erases it for good, before the message of a fatal fault. Safe in a signal handler. */
void progress_abandon(void);

/* The descriptor to give a child as its standard error. What it writes appears above the line. */
int progress_child_stderr(void);
