#ifndef SIM_BASE_HUGE_HEAP_H
#define SIM_BASE_HUGE_HEAP_H

/* Asks for huge pages under the first megabytes of the heap, where the system has them: page faults
 * are a tenth of a short run. Call it first, and free what it returns last. */
void *huge_heap_prepare(void);

#endif
