#include "input/values/units.h"
#include "system/common/jobs.h"
#include "system/definition.h"

#define MAX_PARAMETERS INT64_C(1000000000000000)
#define MIN_PARAMETERS 100000 /* below it, a bare "70" was surely meant in billions */

enum { OVERHEAD_MIB = 1024, OVERHEAD_PERCENT = 5, VISION_PERCENT = 25 };

struct model_size {
    int64_t parameters, bits, context, sequences, layers, kv_heads, head_dim, kv_bits;
    bool vision;
};

static const struct remark estimated = {
    .code = "Assumption",
    .text = "GPU memory is estimated from `parameters`: weights, KV cache and overhead"};
static const struct remark shape_guessed = {
    .code = "Assumption",
    .text = "where not given, a model is taken as fp16 with one sequence of 8192 tokens, 8 KV "
            "heads of 128, and the layers usual for its size"};
static const struct remark stated = {
    .code = "SystemFieldIgnored",
    .text = "`parameters` is not used, as gpu_memory, gpu_fraction or profile is given"};

static const char *parse_parameters(const char *text, int64_t *count)
{
    static const struct {
        const char *names;
        int64_t factor;
    } units[] = {{"m|million", 1000000}, {"b|bn|billion", 1000000000}, {"t", 1000000000000}};
    struct decimal number;
    const char *unit = scan_decimal(text, &number);
    while (unit && *unit == ' ')
        unit++;
    int64_t factor = unit && !*unit;
    for (size_t i = 0; unit && i < COUNT_OF(units); i++)
        if (one_of(unit, units[i].names))
            factor = units[i].factor;
    if (!factor || number.negative || scale_decimal(number, factor, 1, ROUND_NEAREST, count) ||
        *count < MIN_PARAMETERS || *count > MAX_PARAMETERS)
        return "is not a model's size; write it as 70B, 350M or 7e9";
    return NULL;
}

/* In a context length, k is 1024 and M is 1024 k. */
static const char *parse_size(const char *text, int64_t *count)
{
    struct decimal number;
    const char *unit = scan_decimal(text, &number);
    int64_t factor = !unit ? 0 : !*unit ? 1 : one_of(unit, "k") ? KIB : one_of(unit, "m") ? MIB : 0;
    if (!factor || number.negative || scale_decimal(number, factor, 1, ROUND_NEVER, count) ||
        *count < 1 || *count > INT32_MAX)
        return "is not a whole number above 0; write it as 8192 or 8k";
    return NULL;
}

static const char *parse_precision(const char *text, int64_t *bits)
{
    static const char *const by_width[] = {"fp4|int4|mxfp4|nvfp4|nf4|q4|awq|gptq|4",
                                           "fp8|int8|q8|8", "fp16|bf16|float16|bfloat16|auto|16",
                                           "fp32|float32|32"};
    for (size_t i = 0; i < COUNT_OF(by_width); i++) {
        if (one_of(text, by_width[i])) {
            *bits = 4 << i;
            return NULL;
        }
    }
    return "is not a precision; use fp32, fp16, bf16, fp8, int8, fp4 or int4";
}

/* 18 times the cube root of the billions, in integers so that every machine agrees. */
static int64_t usual_layers(int64_t parameters)
{
    int64_t layers = 1;
    while (layers * layers * layers * 1000000000 < parameters * 18 * 18 * 18)
        layers++;
    return layers;
}

static bool read_size(struct visit *visit, struct model_size *size, struct error *err)
{
    *size = (struct model_size){
        .bits = 16, .context = 8192, .sequences = 1, .kv_heads = 8, .head_dim = 128, .kv_bits = 16};
    const struct {
        const char *name;
        const char *(*parse)(const char *text, int64_t *value);
        int64_t *value;
    } fields[] = {
        {"parameters", parse_parameters, &size->parameters},
        {"precision", parse_precision, &size->bits},
        {"context", parse_size, &size->context},
        {"sequences", parse_size, &size->sequences},
        {"layers", parse_size, &size->layers},
        {"kv_heads", parse_size, &size->kv_heads},
        {"head_dim", parse_size, &size->head_dim},
        {"kv_precision", parse_precision, &size->kv_bits},
    };
    bool complete = true;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *text = job_field(visit, fields[i].name);
        complete &= text || fields[i].value == &size->kv_bits;
        if (text && !value_ok(fields[i].parse(text, fields[i].value), visit->fields.origin,
                              fields[i].name, text, err))
            return false;
    }
    if (!size->layers)
        size->layers = usual_layers(size->parameters);
    job_remark(visit, &estimated);
    if (!complete)
        job_remark(visit, &shape_guessed);
    return job_flag(visit, "vision", &size->vision, err);
}

/* A KV head is never split, so shards beyond their number hold copies. */
static double shard_mib(const struct model_size *size, int64_t shards)
{
    int64_t heads = (size->kv_heads + shards - 1) / shards;
    double weights = (double)size->parameters * (double)size->bits / 8 / (double)shards;
    double cache = 2 * (double)size->layers * (double)heads * (double)size->head_dim *
                   (double)size->kv_bits / 8 * (double)size->context * (double)size->sequences;
    double mib = (weights * (100 + OVERHEAD_PERCENT) / 100 + cache) / (double)MIB + OVERHEAD_MIB;
    return ceil(size->vision ? mib * (100 + VISION_PERCENT) / 100 : mib);
}

bool size_job(struct visit *visit, struct error *err)
{
    struct ps_request *request = &visit->job->request;
    if (request->ask != PS_ASK_WHOLE) {
        job_remark(visit, &stated);
        return true;
    }
    struct model_size size;
    if (!read_size(visit, &size, err))
        return false;
    uint16_t shards = request->gpus ? request->gpus : 1;
    double mib = shard_mib(&size, shards);
    if (mib > INT32_MAX)
        return fail_at(err, visit->fields.origin, "parameters",
                       "the model comes to %.0f GiB on each GPU; check its context and sequences",
                       mib / 1024);
    request->gpus = shards;
    request->ask = PS_ASK_MEMORY;
    request->amount = (int32_t)mib;
    return true;
}
