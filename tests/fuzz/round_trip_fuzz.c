/* Whatever is read, in any format, is written as a CSV that reads back as the same thing. */
#include "fuzz/rig.h"
#include "report/input_csv.h"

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

static void require_same(struct fuzz_file first, struct fuzz_file second)
{
    bool same = same_text(first.bytes, second.bytes);
    if (!same)
        fputs(first.bytes, stderr);
    require(same, "the copy is written as the original was", second.bytes);
    free((void *)first.bytes);
    free((void *)second.bytes);
}

static void check_cluster(const struct cluster *cluster, const struct read_options *plain)
{
    struct fuzz_file text = written(cluster, NULL);
    struct cluster copy = {0};
    struct error err = {0};
    bool read = read_cluster(save("copy", text), plain, &copy, &err);
    require(read, err.message, text.bytes);
    require(copy.count == cluster->count && copy.gpus == cluster->gpus,
            "the copy has as many nodes and GPUs", text.bytes);
    require_same(text, written(&copy, NULL));
    cluster_release(&copy);
}

static bool same_job(const struct job *a, const struct job *b)
{
    return a->arrival_ms == b->arrival_ms && a->duration_ms == b->duration_ms &&
           a->replicas == b->replicas && a->priority == b->priority && a->flags == b->flags &&
           a->request.gpus == b->request.gpus && a->request.ask == b->request.ask &&
           a->request.cpu_milli == b->request.cpu_milli &&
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
    require_same(text, written(NULL, &copy));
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
