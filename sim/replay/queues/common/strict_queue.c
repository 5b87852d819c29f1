#include "replay/queues/common/strict_queue.h"

#include <stdlib.h>

void *line_create(struct run *run)
{
    return duplicate(&(struct line){.run = run, .blocked = JOB_NONE}, 1, sizeof(struct line));
}

void line_destroy(void *state)
{
    heap_release(&((struct line *)state)->jobs);
    free(state);
}

void line_join(void *state, uint32_t job)
{
    heap_push(&((struct line *)state)->jobs, (struct heap_item){.id = job});
}

void line_schedule(void *state)
{
    struct line *line = state;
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
