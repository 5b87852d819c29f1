#include "study/compare/runner/runner.h"

#include "base/random.h"
#include "study/compare/runner/workers.h"

#include <stdlib.h>

static bool keep(struct campaign *campaign, const struct buffer *packed, struct error *err)
{
    if (!run_log_add(campaign->records, packed->text, packed->length))
        return fail(err, "a run's result is malformed; give every rank the same build of packsim");
    return (!campaign->journal ||
            journal_add(campaign->journal, packed->text, packed->length, err)) &&
           campaign->on_run(campaign->context, err);
}

/* After a failure it still receives, as the senders cannot end until it has. */
static bool collect(struct campaign *campaign, bool wait, bool fine, struct error *err)
{
    struct buffer packed = {0};
    while (ranks_receive(campaign->ranks, wait, &packed))
        fine = fine && keep(campaign, &packed, err);
    buffer_release(&packed);
    return fine;
}

static bool deliver(void *context, const struct buffer *packed, struct error *err)
{
    struct campaign *campaign = context;
    if (campaign->ranks->rank == 0)
        return collect(campaign, false, keep(campaign, packed, err), err);
    ranks_send(campaign->ranks, packed);
    return true;
}

/* Deals the missing runs round by round. Each round starts at another rank, or one rank could get
 * all the runs of the slowest policy. */
static bool *my_share(const struct campaign *campaign)
{
    struct ranks *ranks = campaign->ranks;
    size_t count = sweep_run_count(campaign->sweep);
    bool *wanted = allocate(count, sizeof *wanted);
    for (size_t run = 0; ranks->rank == 0 && run < count; run++)
        wanted[run] = !campaign->records->runs[run].values;
    ranks_broadcast(ranks, wanted, count * sizeof *wanted);
    for (size_t run = 0, dealt = 0; run < count; run++) {
        if (!wanted[run])
            continue;
        uint64_t start = scramble(dealt / ranks->count) % ranks->count;
        wanted[run] = (start + dealt++) % ranks->count == ranks->rank;
    }
    return wanted;
}

bool campaign_run(struct campaign *campaign, struct error *err)
{
    bool *wanted = my_share(campaign);
    struct workers workers = {
        .threads = campaign->threads, .wanted = wanted, .deliver = deliver, .context = campaign};
    bool fine = workers_run(&workers, campaign->sweep, err);
    free(wanted);
    if (campaign->ranks->rank == 0)
        fine = collect(campaign, true, fine, err);
    else
        ranks_end_sending(campaign->ranks);
    return ranks_agree(campaign->ranks, fine, err);
}
