#include "replay/queues/common/strict_queue.h"

#include <stdlib.h>

void *line_create(struct run *run)
{
    return duplicate(&(struct strict_queue){.run = run, .blocked = JOB_NONE}, 1,
                     sizeof(struct strict_queue));
}

void line_destroy(void *state)
{
    heap_release(&((struct strict_queue *)state)->jobs);
    free(state);
}

void line_join(void *state, uint32_t job)
{
    heap_push(&((struct strict_queue *)state)->jobs, (struct heap_item){.id = job});
}

void line_schedule(void *state)
{
    struct strict_queue *line = state;
    uint32_t freed = 0;
    run_freed_nodes(line->run, &freed);
    if (freed)
        line->blocked = JOB_NONE;
    while (line->jobs.count && line->jobs.items[0].id != line->blocked) {
        uint32_t head = line->jobs.items[0].id;
        run_count_steps(line->run, 1);
        if (run_try(line->run, head) == ATTEMPT_WAITS)
            line->blocked = head;
        else
            heap_pop(&line->jobs);
    }
}
