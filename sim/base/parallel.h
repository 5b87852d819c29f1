/* Independent tasks on several threads, claimed by an atomic index. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Calls task(context, i) for each i below `count`, claiming them in order. Once a task returns
 * false no more are claimed, and the result is false. */
bool parallel_for(size_t count, unsigned threads, bool (*task)(void *context, size_t index),
                  void *context);

unsigned processor_count(void);

/* Gives this thread, and those that parallel_for starts from now on, a stack for signal handlers,
 * so that one can run after an overflow of the thread's own. */
void use_signal_stacks(void);
