/* libpacksim in a program of one's own: book 30 GiB jobs on a node of two 80 GiB cards until one
 * does not fit.
 *
 *   cc -o place place.c $(pkg-config --cflags --libs packsim)
 */
#include <stdio.h>

#include <packsim.h>

static void fill(struct ps_cluster *cluster, const struct ps_gang *gang)
{
    struct ps_booking *booking;
    struct ps_nofit nofit;

    while (ps_place(cluster, gang, &booking, &nofit) == PS_PLACED) {
        size_t count;
        const struct ps_hold *hold = ps_booking_holds(booking, &count);
        printf("placed on GPU %d\n", hold->device);
    }
    printf("no fit: %s, %s\n", ps_reason_name(nofit.reason), ps_cause_name(nofit.cause));
}

int main(void)
{
    const struct ps_device_spec cards = {.count = 2, .memory_mib = 80 * 1024};
    const struct ps_node_spec node = {.name = "a",
                                      .cpu_milli = PS_UNLIMITED,
                                      .memory_mib = PS_UNLIMITED,
                                      .devices = &cards,
                                      .device_spec_count = 1};
    const struct ps_fleet_spec spec = {.nodes = &node, .node_count = 1};
    const struct ps_shape shape = {
        .request = {.gpus = 1, .ask = PS_ASK_MEMORY, .amount = 30 * 1024}, .weight = 1};
    struct ps_error error;

    struct ps_fleet *fleet = ps_fleet_new(&spec, &error);
    struct ps_mix *mix = fleet ? ps_mix_new(fleet, &shape, 1) : NULL;
    struct ps_placer *placer =
        mix ? ps_placer_new(mix, ps_policy_find("best-fit"), NULL, &error) : NULL;
    int status = placer ? 0 : 1;

    if (placer) {
        struct ps_cluster *cluster = ps_cluster_new(&(struct ps_cluster_setup){.placer = placer});
        struct ps_gang gang = ps_fleet_gang(fleet, &shape.request, 1, false);
        fill(cluster, &gang);
        ps_cluster_free(cluster);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    ps_placer_free(placer);
    ps_mix_free(mix);
    ps_fleet_free(fleet);
    return status;
}
