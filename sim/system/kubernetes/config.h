/* A KubeSchedulerConfiguration, as kube-scheduler 1.34 completes it. */
#pragma once

#include "input/io/document.h"
#include "model/notices.h"
#include "model/pods/pod_facts.h"

#define DEFAULT_SCHEDULER "default-scheduler"

enum { MAX_KUBE_PROFILES = 64, MAX_DEFAULT_CONSTRAINTS = 16, MAX_KUBE_REMARKS = 20 };

struct kube_profile {
    const char *name;
    bool preempts;
    int32_t percentage_scored; /* of the nodes; 0 lets the scheduler choose */
    /* For a controller's pods that have no topology spread of their own. */
    struct ps_term default_spread[MAX_DEFAULT_CONSTRAINTS];
    size_t default_spread_count;
};

/* All of it is in the arena that it was read into. */
struct kube_config {
    struct kube_profile *profiles; /* default-scheduler is first, if it is there */
    struct ps_score_profile *scores;
    size_t count;
    const char *remarks[MAX_KUBE_REMARKS + 1]; /* of what is not modelled */
    size_t remark_count;
};

void kube_config_default(struct kube_config *config, struct arena *arena);

/* The stream holds the configuration, or a ConfigMap that has it, among any other objects. */
bool kube_config_read(struct stream *stream, struct arena *arena, struct kube_config *config,
                      struct error *err);
