#include "study/compare/runner/runner.h"

#include "base/random.h"

static bool keep(struct sweep_runner *runner, const struct buffer *packed, struct error *err)
{
    if (!run_log_add(runner->records, packed->text, packed->length))
        return fail(err, "a run's result is malformed; give every rank the same build of packsim");
    return (!runner->journal || journal_add(runner->journal, packed->text, packed->length, err)) &&
           runner->on_run(runner->context, err);
}

/* After a failure it still receives, as the senders cannot end until it has. */
static bool collect(struct sweep_runner *runner, bool wait, bool fine, struct error *err)
{
    SCOPED(buffer) packed = {0};
    while (mpi_receive(runner->mpi, wait, &packed))
        fine = fine && keep(runner, &packed, err);
    return fine;
}

static bool deliver(void *context, const struct buffer *packed, struct error *err)
{
    struct sweep_runner *runner = context;
    if (runner->mpi->rank == 0)
        return collect(runner, false, keep(runner, packed, err), err);
    mpi_send(runner->mpi, packed);
    return true;
}

/* Deals the missing runs round by round. Each round starts at another rank, or one rank could get
 * all the runs of the slowest policy. */
static bool *my_share(const struct sweep_runner *runner)
{
    struct mpi_world *mpi = runner->mpi;
    size_t count = sweep_run_count(runner->sweep);
    bool *wanted = allocate(count, sizeof *wanted);
    for (size_t run = 0; mpi->rank == 0 && run < count; run++)
        wanted[run] = !runner->records->runs[run].values;
    mpi_broadcast(mpi, wanted, count * sizeof *wanted);
    for (size_t run = 0, dealt = 0; run < count; run++) {
        if (!wanted[run])
            continue;
        uint64_t start = scramble(dealt / mpi->count) % mpi->count;
        wanted[run] = (start + dealt++) % mpi->count == mpi->rank;
    }
    return wanted;
}

bool runner_run(struct sweep_runner *runner, struct error *err)
{
    bool *wanted = my_share(runner);
    struct workers workers = {
        .threads = runner->threads, .wanted = wanted, .deliver = deliver, .context = runner};
    bool fine = workers_run(&workers, runner->sweep, err);
    free(wanted);
    if (runner->mpi->rank == 0)
        fine = collect(runner, true, fine, err);
    else
        mpi_end_sending(runner->mpi);
    return mpi_agree(runner->mpi, fine, err);
}
