/* Device selectors. Whatever compiles must give a boolean or an error, and negate as one. */
#include "fuzz/rig.h"

#include "input/kubernetes/dra/cel.h"

static const struct cel_field fields[] = {
    {"d", "name", false, {CEL_STRING, 0, "NVIDIA A100-SXM4-40GB"}},
    {"d", "index", false, {CEL_INT, 2, NULL}},
    {"d", "version", false, {CEL_VERSION, 0, "8.0.0-rc.1"}},
    {"d", "memory", true, {CEL_QUANTITY, INT64_C(40000) << 30, NULL}}};
static const struct cel_device device = {"d", fields, COUNT_OF(fields), false};

void fuzz_one(struct fuzz_case *input)
{
    const char *text = input->files[0].bytes ? input->files[0].bytes : "", *problem = NULL;
    struct cel_program *program = cel_compile(text, &input->arena, &problem);
    require(program || problem, "a refusal has a reason", text);
    if (!program)
        return;
    struct cel_value value = cel_evaluate(program, &device);
    require(value.type == CEL_BOOL || value.type == CEL_ERROR, "a boolean or an error", text);
    cel_free(program);

    program = cel_compile(arena_format(&input->arena, "!(%s\n)", text), &input->arena, &problem);
    if (!program)
        return; /* one level too deep */
    struct cel_value opposite = cel_evaluate(program, &device);
    require(opposite.type == value.type &&
                (value.type == CEL_ERROR || opposite.number != value.number),
            "negation", text);
    cel_free(program);
}
