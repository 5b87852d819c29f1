/* What Slurm's commands and nvidia-smi print. */
#include "fuzz/rig.h"

void fuzz_one(struct fuzz_case *input)
{
    read_as_every_kind(input,
                       (const char *const[]){"sacct", "sinfo", "scontrol", "nvidia-smi", NULL});
}
