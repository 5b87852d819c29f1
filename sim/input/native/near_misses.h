/* Output that is easily given in place of one that can be read. */
#pragma once

#include "input/io/stream.h"

#define SACCT_EXPORT                                                                               \
    "sacct -a -X -D -P -S FROM -o "                                                                \
    "JobID,Submit,Eligible,Start,ElapsedRaw,TimelimitRaw,State,Partition,Account,User,QOS,"        \
    "NodeList,ReqTRES,AllocTRES"
#define SMI_EXPORT                                                                                 \
    "nvidia-smi --query-gpu=index,name,uuid,memory.total,mig.mode.current --format=csv"

/* Fails, with the command to use, if the stream is such output. Where a reader has `claimed` the
 * stream, only marks that no readable file would have count. */
bool refuse_near_miss(const struct stream *stream, bool claimed, struct error *err);
