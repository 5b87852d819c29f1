/* The byte stream, encodings and every table: our own files, the traces, price lists and the
 * catalogue. */
#include "fuzz/rig.h"

void fuzz_one(struct fuzz_case *input)
{
    if (input->word_count == 1 && same_text(input->words[0], "catalogue")) {
        const char *paths[] = {save("devices", input->files[0]), save("mig", input->files[1])};
        struct catalogue catalogue = {0};
        struct cluster cluster = {0};
        struct error err = {0};
        struct read_options options = {.catalogue = &catalogue};
        if (outcome(read_catalogue(&catalogue, paths, input->files[1].length ? 2 : 1, NULL, &err),
                    &err))
            outcome(read_cluster(save("cluster", input->files[2]), &options, &cluster, &err), &err);
        cluster_release(&cluster);
        catalogue_release(&catalogue);
        return;
    }
    read_as_every_kind(input, (const char *const[]){"packsim", "alibaba-dlrm", "alibaba-pai",
                                                    "alibaba-spot", "helios", "itp", "openb",
                                                    "philly", "acme", "swf", "skypilot", NULL});
}
