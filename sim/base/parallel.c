#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { STACK_BYTES = 4 << 20 }; /* macOS gives threads only 512 KiB */
enum { SIGNAL_STACK_BYTES = 256 << 10 };

static void *main_signal_stack;

struct thread_pool {
    bool (*task)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool stopped;
};

static void *work(void *argument)
{
    struct thread_pool *pool = argument;
    while (!atomic_load(&pool->stopped)) {
        size_t index = atomic_fetch_add(&pool->next, 1);
        if (index >= pool->count)
            break;
        if (!pool->task(pool->context, index))
            atomic_store(&pool->stopped, true);
    }
    return NULL;
}

static void *set_signal_stack(void)
{
    stack_t stack = {.ss_sp = allocate(1, SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
    sigaltstack(&stack, NULL);
    return stack.ss_sp;
}

void use_signal_stacks(void)
{
    if (!main_signal_stack)
        main_signal_stack = set_signal_stack();
}

static void *work_in_thread(void *argument)
{
    stack_t former;
    sigaltstack(NULL, &former);
    FREED void *stack = main_signal_stack ? set_signal_stack() : NULL;
    work(argument);
    if (stack)
        sigaltstack(&former, NULL);
    return NULL;
}

bool parallel_for(size_t count, unsigned threads, bool (*task)(void *context, size_t index),
                  void *context)
{
    struct thread_pool pool = {.task = task, .context = context, .count = count};
    FREED pthread_t *workers = allocate(threads, sizeof *workers);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    /* The caller works too, so a thread that cannot start only costs time. */
    size_t started = 0;
    while (started + 1 < threads && started + 1 < count &&
           pthread_create(&workers[started], &attributes, work_in_thread, &pool) == 0)
        started++;
    work(&pool);
    while (started > 0)
        pthread_join(workers[--started], NULL);

    pthread_attr_destroy(&attributes);
    return !atomic_load(&pool.stopped);
}

unsigned processor_count(void)
{
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}
