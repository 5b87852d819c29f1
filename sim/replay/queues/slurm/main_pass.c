/* Slurm's main scheduler: jobs start in order of priority, and the first that does not fit keeps
 * its partition's nodes from all behind it. */
#include "replay/queues/slurm/controller.h"

#define FAILED UINT32_MAX /* as a partition's tally */

/* Says whether some partition with pending jobs still has a node. */
static bool fail_partition(struct controller *controller, uint32_t failed)
{
    const struct site *site = &controller->site;
    uint32_t words = controller->occupancy.words;
    controller->tallies[failed] = FAILED;
    for (uint32_t word = 0; word < words; word++)
        controller->usable[word] &= ~site->partitions[failed].nodes[word];
    for (size_t partition = 0; partition < site->partition_count; partition++)
        for (uint32_t word = 0; controller->queue.in_partition[partition] && word < words; word++)
            if (controller->usable[word] & site->partitions[partition].nodes[word])
                return true;
    return false;
}

void main_pass(struct controller *controller, bool full)
{
    const struct site *site = &controller->site;
    const struct slurm_main_cycle *config = &site->config.main;
    struct job_queue *queue = &controller->queue;
    memcpy(controller->usable, controller->occupancy.open,
           controller->occupancy.words * sizeof *controller->usable);
    memset(controller->tallies, 0, 2 * site->partition_count * sizeof *controller->tallies);
    uint32_t *tested = controller->tallies + site->partition_count;
    uint32_t depth = 0, started = 0, id = NO_ENTRY;
    while (!run_halted(controller->run) && (id = job_queue_next(queue)) != NO_ENTRY) {
        const struct entry *entry = &queue->entries[id];
        uint32_t partition = site->profiles[entry->profile].partition;
        bool has_failed = controller->tallies[partition] == FAILED;
        if ((full && has_failed) ||
            (config->partition_job_depth && tested[partition]++ >= config->partition_job_depth)) {
            job_queue_skip_alike(queue);
            continue;
        }
        if (depth++ > config->queue_depth && !full)
            break;
        if (has_failed)
            continue;
        enum start start =
            start_job(controller, entry, (struct node_filter){controller->usable, NULL});
        /* Victims may free jobs that were passed over, and their ends ask for another pass. */
        if (start == START_BY_PREEMPTION ||
            (start == START_DONE && ++started == config->max_job_start))
            break;
        if (start != START_NO_ROOM)
            continue;
        bool blocks = !lacks_reservation_rights(controller, entry);
        start_record_nofit(controller, entry->job);
        if (blocks && !fail_partition(controller, partition))
            break;
    }
    job_queue_end_walk(queue);
    run_count_steps(controller->run, depth);
}
