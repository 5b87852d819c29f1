/* The workload's GPU shapes, few enough to try on every kind of device and type of node. */
#pragma once

#include "packsim.h"
#include "policy/least_waste/filling.h"

#define LW_HOST_BINS 512
#define LW_BINS_PER_GPU 64

struct lw_shape {
    struct ps_request request;
    double weight; /* scaled so that weight x gpus adds up to 1 over the shapes */
    double gpus;   /* its GPU demand */
};

/* Host resources are counted in GPUs: 1 is the workload's mean request beside one GPU. */
struct lw_host {
    double scale[LW_RESOURCES]; /* GPUs for a millicore or a MiB; 0 if no job asks for any */
    /* The part of the requests for a device that need more than an amount in this bin. */
    double too_large[LW_RESOURCES][LW_HOST_BINS];
};

struct lw_demand {
    const struct ps_fleet *fleet;
    struct lw_shape *shapes; /* by device count, GPU demand, CPU, then memory */
    size_t count;
    struct lw_host host;
};

void lw_demand_init(struct lw_demand *demand, const struct ps_policy_setup *setup);
void lw_demand_release(struct lw_demand *demand);

/* What the request needs beside each of its devices, times `factor`. */
struct lw_need lw_request_need(const struct lw_host *host, const struct ps_request *request,
                               double factor);

static inline size_t lw_host_bin(double amount)
{
    double bin = amount * LW_BINS_PER_GPU;
    int64_t whole = (int64_t)(bin < 1e18 ? bin : 1e18);
    return (size_t)(whole < LW_HOST_BINS - 1 ? whole : LW_HOST_BINS - 1);
}
