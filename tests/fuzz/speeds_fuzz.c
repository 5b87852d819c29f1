/* The table of --speeds. What is read is also looked up, at the place that each row names. */
#include "fuzz/rig.h"
#include "input/speed/speed_table.h"

#include <math.h>

void fuzz_one(struct fuzz_case *input)
{
    struct read_options options = options_of(input);
    const char *path = save("speeds", input->files[0]);
    SCOPED(speed_table) speeds = {0};
    struct error err = {0};
    if (!outcome(read_speeds(path, &options, &speeds, &err), &err))
        return;
    for (const struct speed_row *row = speeds.rows; row < speeds.rows + speeds.count; row++) {
        require(0 < row->low && row->low <= row->speed && row->speed <= row->high,
                "a speed is above 0 and within its range", path);
        const struct catalogue_entry *entry =
            catalogue_find(options.catalogue, row->model ? row->model : "A100", 0, NULL);
        struct speed_place place = {.model = entry ? &entry->model : NULL,
                                    .job_type = row->job_type,
                                    .profile = row->profile,
                                    .tenants = MAX(row->tenants, 1),
                                    .span = row->spans ? SPAN_NODES : SPAN_ONE_NODE};
        double speed = speeds_find(&speeds, place).speed;
        require(isfinite(speed) && speed >= 0, "the speed at a place is finite", path);
    }
}
