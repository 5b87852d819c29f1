/* What the program refuses to go past. docs/reference/limits.md lists these for users. */
#pragma once

#include <stdint.h>

/* Small under a fuzzer, which should spend its time on reading and cross the ends of blocks. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define MAX_NODES 200
#define MAX_DEVICES 2000
#define MAX_JOBS 400
#define MAX_COPIES 300
#define MAX_EVENTS 400
#define MAX_INPUT_BYTES (INT64_C(1) << 17)
#define STREAM_HEAD_BYTES 1024
#else
#define MAX_NODES 1000000
#define MAX_DEVICES 8000000
#define MAX_JOBS 15000000
#define MAX_COPIES 1000000 /* jobs made from one file's templates and arrays */
#define MAX_EVENTS 5000000
#define MAX_INPUT_BYTES (INT64_C(16) << 30) /* after decompression */
#define STREAM_HEAD_BYTES 65536             /* in which a format must show itself */
#endif

#define MAX_NODE_TEXT_BYTES (512 << 20) /* labels, taints and resources, over all nodes */
#define MAX_QUEUES 100000
#define MAX_HOST_BYTES 255 /* of a name that a count or a range multiplies */
#define MAX_GANG_MEMBERS 100000
#define MAX_JOB_GPUS 65535 /* of one member, before a multi-node job is split */
#define MAX_FIELD_BYTES (1 << 20)
#define MAX_COLUMNS 4096
#define MAX_NESTING 64
#define MAX_OBJECT_BYTES (512 << 20) /* in memory, of a scenario or one object of a dump */
#define MAX_OBJECT_KEYS 10000        /* of one map in a dump */
#define MAX_GZIP_RATIO 500
#define MAX_SWEEP_RUNS 1000000
#define MAX_THREADS 1024
#define MAX_TIME_MS INT64_C(31557600000000) /* 1,000 years, either side of 0 */

/* Beyond that limit, and so free to mean something else. */
#define TIME_NONE INT64_MIN    /* a moment that did not come, or is not known */
#define TIME_ENDLESS INT64_MAX /* the duration of a job that never ends */
