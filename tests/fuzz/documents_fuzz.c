/* JSON and YAML, and what is read from them: Kubernetes objects and fault traces. */
#include "fuzz/rig.h"

void fuzz_one(struct fuzz_case *input)
{
    read_as_every_kind(input, (const char *const[]){"kubernetes", "infinitehbd", NULL});
}
