#include "input/slurm/jobs/accounting.h"

#include "input/build.h"
#include "input/values/host_list.h"

static bool read_list(const struct row *row, int column, struct slurm_resources *resources,
                      struct error *err)
{
    const char *text = row_has(row, column) ? row->text[column] : "";
    return value_ok(column >= SACCT_ALLOC_GRES ? parse_gres(text, false, resources)
                                               : parse_tres(text, resources),
                    row->origin, row_heading(row, column), text, err);
}

static bool read_amount(const struct row *row, int column, size_t length, int64_t *amount,
                        struct error *err)
{
    return value_ok(
        parse_slurm_amount(row->text[column], length, column == SACCT_MEMORY ? MIB : 1, amount),
        row->origin, row_heading(row, column), row->text[column], err);
}

static size_t host_count(const char *hosts)
{
    size_t count = 0;
    return strpbrk(hosts, " +") || count_hosts(hosts, &count) ? 0 : count;
}

/* What the TRES leave out may be in the older columns. "64Gn" is per node, and "4Gc" per CPU. */
static bool fill_gaps(const struct row *row, struct slurm_resources *total, struct error *err)
{
    if (!total->nodes && row_has(row, SACCT_NODES) &&
        !read_amount(row, SACCT_NODES, strcspn(row->text[SACCT_NODES], "-"), &total->nodes, err))
        return false;
    if (!total->nodes && row_has(row, SACCT_HOSTS))
        total->nodes = (int64_t)host_count(row->text[SACCT_HOSTS]);
    if (!total->cpu_milli && row_has(row, SACCT_CPUS)) {
        if (!read_amount(row, SACCT_CPUS, strlen(row->text[SACCT_CPUS]), &total->cpu_milli, err))
            return false;
        total->cpu_milli *= 1000;
    }
    if (total->memory_mib || !row_has(row, SACCT_MEMORY))
        return true;
    const char *text = row->text[SACCT_MEMORY];
    size_t length = strcspn(text, "nc?");
    int64_t times = text[length] == 'c'                   ? total->cpu_milli / 1000
                    : text[length] == 'n' && total->nodes ? total->nodes
                                                          : 1;
    if (!read_amount(row, SACCT_MEMORY, length, &total->memory_mib, err))
        return false;
    if (__builtin_mul_overflow(total->memory_mib, times, &total->memory_mib))
        total->memory_mib = INT64_MAX;
    return true;
}

static void take_gpus(struct slurm_resources *total, const struct slurm_resources *from,
                      int64_t times)
{
    memcpy(total->types, from->types, from->type_count * sizeof *from->types);
    total->type_count = from->type_count;
    total->gpus = from->gpus * times;
    for (size_t i = 0; i < total->type_count; i++)
        total->types[i].count *= times;
}

/* The job's totals, and in `asked` the list that says which models it would accept. */
static bool read_totals(struct sacct_demands *demands, const struct row *row,
                        struct slurm_resources *total, struct slurm_resources *asked,
                        struct error *err)
{
    bool allocated = row_has(row, SACCT_ALLOC_TRES);
    if (!read_list(row, allocated ? SACCT_ALLOC_TRES : SACCT_REQ_TRES, total, err) ||
        !read_list(row, SACCT_REQ_TRES, asked, err))
        return false;
    demands->asked = (struct tres_counts){asked->nodes, asked->gpus, asked->cpu_milli};
    demands->given = (struct tres_counts){total->nodes, total->gpus, total->cpu_milli};
    total->memory_mib = total->memory_mib ? total->memory_mib : asked->memory_mib;
    if (!fill_gaps(row, total, err))
        return false;
    if (total->nodes > MAX_GANG_MEMBERS)
        return fail_at(err, row->origin, "node", "the job has more than %d nodes; check the export",
                       MAX_GANG_MEMBERS);
    for (int column = SACCT_ALLOC_GRES; !total->gpus && column <= SACCT_REQ_GRES; column++) {
        if (row_has(row, column) && !read_list(row, column, asked, err))
            return false;
        if (row_has(row, column) && asked->gpus <= INT32_MAX)
            take_gpus(total, asked, column == SACCT_REQ_GRES && total->nodes ? total->nodes : 1);
    }
    if (!asked->gpus)
        take_gpus(asked, total, 1);
    return true;
}

static uint32_t constraint_for(struct sacct_demands *demands, const struct gpu_type *types,
                               size_t type_count)
{
    SCOPED(buffer) models = {0};
    for (size_t i = 0; i < type_count; i++)
        if (*types[i].model && !*types[i].profile)
            buffer_format(&models, "%s%s", models.length ? "|" : "", types[i].model);
    size_t count = demands->types.count;
    uint32_t seen = keys_add_text(&demands->types, buffer_text(&models));
    if (seen == count) {
        uint32_t index = 0;
        build_constraint(demands->workload, demands->options->catalogue,
                         &(struct ps_constraint){.models = models.text}, &index,
                         &(struct ps_error){{0}});
        APPEND(demands->constraints, count, demands->constraint_capacity, index);
    }
    demands->typed_jobs += models.length > 0;
    return demands->constraints[seen];
}

/* Each instance is a container of its own, since two may be on one card. */
static void ask_for_instances(struct workload *workload, const struct slurm_resources *total,
                              struct job *job)
{
    struct ps_request parts[1 + PS_MAX_PARTS];
    size_t count = 0;
    int64_t whole = job->request.gpus;
    for (size_t i = 0; i < total->type_count; i++) {
        const struct gpu_type *type = &total->types[i];
        int64_t each = *type->profile ? (type->count + job->replicas - 1) / job->replicas : 0;
        whole -= each;
        while (each > 0) {
            /* Keeps a part for each later type, and one for whole GPUs. */
            bool last = count + total->type_count - i + 1 >= COUNT_OF(parts);
            parts[count++] = (struct ps_request){
                .gpus = (uint16_t)(last ? each : 1),
                .ask = PS_ASK_PROFILE,
                .amount = (int32_t)keys_add_text(&workload->profiles, type->profile)};
            each = last ? 0 : each - 1;
        }
    }
    if (!count)
        return;
    if (whole > 0)
        parts[count++] = (struct ps_request){.gpus = (uint16_t)whole};
    job->request.gpus = parts[0].gpus;
    job->request.ask = parts[0].ask;
    job->request.amount = parts[0].amount;
    job->request.extra =
        workload_extra(workload, &(struct ps_extra){.parts = parts + 1, .part_count = count - 1});
    job->flags &= ~(uint32_t)JOB_MULTI_NODE;
}

int64_t even_members(int64_t nodes, int64_t gpus)
{
    int64_t members = nodes;
    while (members && gpus % members && members < gpus && members < MAX_GANG_MEMBERS)
        members++;
    return members && gpus % members == 0 ? members : 1;
}

/* The types that the job was given, as measured_on writes them. */
static void note_measured_on(struct sacct_demands *demands, const struct gpu_type *types,
                             size_t count)
{
    struct buffer *text = &demands->measured_on;
    for (const struct gpu_type *type = types; type < types + count; type++) {
        if (!*type->model && !*type->profile)
            continue;
        buffer_add(text, text->length ? "|" : "");
        buffer_add(text, type->model);
        buffer_add(text, *type->model && *type->profile ? ":" : "");
        buffer_add(text, type->profile);
    }
}

bool sacct_read_demand(struct sacct_demands *demands, const struct row *row, struct job *job,
                       struct error *err)
{
    struct slurm_resources total, asked;
    if (!read_totals(demands, row, &total, &asked, err))
        return false;
    int64_t members = even_members(total.nodes, total.gpus);
    if (total.gpus / members > MAX_JOB_GPUS || total.cpu_milli / members >= INT32_MAX ||
        total.memory_mib / members >= INT32_MAX)
        return fail_at(err, row->origin, NULL,
                       "on one node, the job is over the limit of %d GPUs, 2,147,483 cores or 2 "
                       "PiB; export NNodes too",
                       MAX_JOB_GPUS);
    job->replicas = (uint32_t)members;
    job->flags |= members == 1 && total.nodes != 1 && total.gpus > 1 ? JOB_MULTI_NODE : 0;
    job->request = (struct ps_request){.cpu_milli = (int32_t)(total.cpu_milli / members),
                                       .memory_mib = (int32_t)(total.memory_mib / members),
                                       .gpus = (uint16_t)(total.gpus / members)};
    if (total.gpus) {
        job->request.constraint = constraint_for(demands, asked.types, asked.type_count);
        ask_for_instances(demands->workload, &total, job);
    } else if (total.shards || total.mps) {
        const struct slurm_resources *typed = asked.shards || asked.mps ? &asked : &total;
        job->request.constraint =
            constraint_for(demands, typed->shared_types, typed->shared_type_count);
        ask_for_share(&demands->shares, demands->options, &total, row_text(row, SACCT_HOSTS), job);
    }
    buffer_clear(&demands->measured_on);
    note_measured_on(demands, total.types, total.type_count);
    note_measured_on(demands, total.shared_types, total.shared_type_count);
    if (*total.others)
        notices_add(&demands->workload->notices, "IgnoredResource",
                    "the jobs' %s was left out, as only GPUs, CPUs and memory are simulated",
                    total.others);
    demands->gpu_jobs += job->request.gpus > 0;
    return true;
}

void sacct_demands_finish(struct sacct_demands *demands)
{
    struct notices *notices = &demands->workload->notices;
    NOTICE_COUNT(
        notices, "TypedGres", demands->typed_jobs,
        "%zu of the jobs may run only on the type of GPU that Slurm records; to lift that, "
        "assume models: any");
    gpu_shares_finish(&demands->shares, notices);
    if (!demands->gpu_jobs && demands->workload->count)
        notices_add(
            notices, "NoGpuJobs",
            "no job shows a GPU; Slurm records them only if AccountingStorageTRES lists gres/gpu");
    keys_release(&demands->types);
    buffer_release(&demands->measured_on);
    free(demands->constraints);
}
