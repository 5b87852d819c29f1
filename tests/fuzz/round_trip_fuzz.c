/* Whatever is read, in any format, is written as a CSV that reads back with the same figures.
 * Text is not compared, since a table's reader tidies spaces and typographic quotes. */
#include "fuzz/rig.h"
#include "report/files/input_csv.h"

#include <stdlib.h>
#include <string.h>

/* The caller frees its bytes. */
static struct fuzz_file written(const struct cluster *cluster, const struct workload *workload)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&bytes, &length);
    if (cluster)
        write_cluster_csv(file, cluster);
    else
        write_workload_csv(file, workload);
    fclose(file);
    return (struct fuzz_file){bytes, length};
}

static bool same_node(const struct ps_node_spec *a, const struct ps_node_spec *b)
{
    int64_t surplus_mib = 0;
    for (size_t i = 0; i < a->device_spec_count; i++)
        surplus_mib += (int64_t)a->devices[i].count * a->devices[i].memory_mib;
    for (size_t i = 0; i < b->device_spec_count; i++)
        surplus_mib -= (int64_t)b->devices[i].count * b->devices[i].memory_mib;
    return node_gpus(a) == node_gpus(b) && surplus_mib == 0 && a->cpu_milli == b->cpu_milli &&
           a->memory_mib == b->memory_mib && a->resource_count == b->resource_count;
}

static void check_cluster(const struct cluster *cluster, const struct read_options *plain)
{
    struct fuzz_file text = written(cluster, NULL);
    struct cluster copy = {0};
    struct error err = {0};
    bool read = read_cluster(save("copy", text), plain, &copy, &err);
    require(read, err.message, text.bytes);
    require(copy.count == cluster->count, "the copy has as many nodes", text.bytes);
    for (size_t i = 0; i < copy.count; i++)
        require(same_node(&copy.nodes[i], &cluster->nodes[i]) &&
                    copy.facts[i].state == cluster->facts[i].state,
                "the copy has the same nodes", text.bytes);
    free((void *)text.bytes);
    cluster_release(&copy);
}

static bool same_job(const struct job *a, const struct job *b)
{
    const uint32_t of_pods = JOB_OUTSIDE_KAI | JOB_ASKS_NOTHING; /* no column holds these */
    return a->arrival_ms == b->arrival_ms && a->duration_ms == b->duration_ms &&
           a->replicas == b->replicas && a->priority == b->priority &&
           !((a->flags ^ b->flags) & ~of_pods) && a->request.gpus == b->request.gpus &&
           a->request.ask == b->request.ask && a->request.cpu_milli == b->request.cpu_milli &&
           a->request.memory_mib == b->request.memory_mib &&
           (a->request.ask == PS_ASK_PROFILE || a->request.amount == b->request.amount);
}

static void check_workload(const struct workload *workload, const struct read_options *plain)
{
    struct fuzz_file text = written(NULL, workload);
    struct workload copy;
    struct error err = {0};
    workload_init(&copy);
    bool read = read_workload(save("copy", text), plain, &copy, &err);
    require(read, err.message, text.bytes);
    require(copy.count == workload->count, "the copy has as many jobs", text.bytes);
    for (size_t i = 0; i < copy.count; i++)
        require(same_job(&copy.jobs[i], &workload->jobs[i]), "the copy has the same jobs",
                text.bytes);
    free((void *)text.bytes);
    workload_release(&copy);
}

void fuzz_one(struct fuzz_case *input)
{
    struct read_options options = options_of(input);
    const struct read_options plain = {.catalogue = options.catalogue};
    const char *path = save("input", input->files[0]);
    struct error err = {0};
    struct cluster cluster = {0};
    struct workload workload;

    workload_init(&workload);
    if (read_cluster(path, &options, &cluster, &err))
        check_cluster(&cluster, &plain);
    if (read_workload(path, &options, &workload, &err) && workload.count)
        check_workload(&workload, &plain);
    workload_release(&workload);
    cluster_release(&cluster);
}
