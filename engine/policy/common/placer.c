/* The registry of built-in policies, and preparing one. */
#include "policy/common/placer.h"

#include "mix/mix.h"

#define ENTRY(name) extern const struct ps_policy ps_policy_##name;
#include "policies.inc"
#undef ENTRY

static const struct ps_policy *const policies[] = {
#define ENTRY(name) &ps_policy_##name,
#include "policies.inc"
#undef ENTRY
};

size_t ps_policy_count(void)
{
    return sizeof policies / sizeof *policies;
}

const struct ps_policy *ps_policy_at(size_t index)
{
    return policies[index];
}

const struct ps_policy *ps_policy_find(const char *name)
{
    for (size_t i = 0; i < ps_policy_count(); i++)
        if (strcmp(policies[i]->name, name) == 0)
            return policies[i];
    return NULL;
}

uint32_t ps_policy_traits(const struct ps_policy *policy)
{
    return policy->shortcut ? policy->shortcut->traits : 0;
}

static const struct ps_timed_policy *timed_part(const struct ps_policy *policy)
{
    if (policy->abi == PS_TIMED_POLICY_ABI)
        return (const struct ps_timed_policy *)policy;
    return policy->abi == PS_POLICY_ABI && policy->shortcut ? policy->shortcut->timed : NULL;
}

bool ps_policy_sees_time(const struct ps_policy *policy)
{
    return timed_part(policy);
}

static bool prepare(struct ps_placer *placer, const char *argument, struct ps_error *error)
{
    const struct ps_policy *policy = placer->policy;
    const struct ps_timed_policy *timed = placer->timed = timed_part(policy);
    if (!timed && policy->abi != PS_POLICY_ABI)
        return ps_fail(error,
                       "the policy was built for interface version %u, and this is version "
                       "%d; rebuild it against this packsim.h",
                       policy->abi, PS_POLICY_ABI);
    if (timed &&
        (!timed->score == !timed->decide || policy->score || policy->choose || policy->settle))
        return ps_fail(error, "a timed policy needs either .score or .decide, and none of the "
                              "functions .policy.score, .policy.choose and .policy.settle");
    if (!policy->name || (!timed && !policy->score))
        return ps_fail(error, "the policy lacks a name or a score function; give it both");
    if (!policy->prepare)
        return !argument || ps_fail(error, "the policy %.80s takes no argument; drop ':%.80s'",
                                    policy->name, argument);

    struct ps_policy_setup setup = {.fleet = placer->fleet,
                                    .mix = placer->mix,
                                    .shapes = placer->mix->shapes,
                                    .shape_count = placer->mix->shape_count,
                                    .argument = argument};
    struct ps_error why = {"the policy could not prepare itself; see its documentation"};
    return policy->prepare(&setup, &placer->state, &why) || ps_fail(error, "%.399s", why.message);
}

struct ps_placer *ps_placer_new(const struct ps_mix *mix, const struct ps_policy *policy,
                                const char *argument, struct ps_error *error)
{
    struct ps_placer placer = {.fleet = mix->fleet, .mix = mix, .policy = policy};
    return prepare(&placer, argument, error) ? ps_clone(&placer, 1, sizeof placer) : NULL;
}

void ps_placer_free(struct ps_placer *placer)
{
    if (placer && placer->policy->release)
        placer->policy->release(placer->state);
    free(placer);
}
