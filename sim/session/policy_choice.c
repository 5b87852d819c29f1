#include "session/plugins/exec.h"
#include "session/run_settings.h"

static bool find_policy(struct policy_choice *choice, const struct argument *value,
                        const char *name, struct error *err)
{
    const struct ps_timed_policy *timed = plugin_symbol(&choice->plugin, "packsim_timed_policy");
    const struct ps_policy *policy =
        timed ? &timed->policy : plugin_symbol(&choice->plugin, "packsim_policy");
    if (!policy)
        return fail_argument(err, value,
                             "%.300s is not a policy; define `const struct ps_policy "
                             "packsim_policy` in it, or `const struct ps_timed_policy "
                             "packsim_timed_policy`",
                             name);
    uint32_t abi = timed ? PS_TIMED_POLICY_ABI : PS_POLICY_ABI;
    if (policy->abi != abi)
        return fail_argument(err, value,
                             "%.300s has interface version %u, but this packsim has %u; set .abi "
                             "to %s and rebuild it against this packsim.h",
                             name, policy->abi, abi,
                             timed ? "PS_TIMED_POLICY_ABI" : "PS_POLICY_ABI");
    if (!policy->name || !*policy->name)
        return fail_argument(err, value, "%.300s gives its policy no name; set .name", name);
    const uint32_t *traits = plugin_symbol(&choice->plugin, "packsim_policy_traits");
    choice->traits = traits ? *traits : 0;
    choice->policy = policy;
    return true;
}

bool policy_choose(struct policy_choice *choice, const struct arguments *arguments,
                   const struct argument *value, struct error *err)
{
    *choice = (struct policy_choice){0};
    SCOPED(arena) arena = {0};
    const char *name = plugin_name_part(value->text, &arena);
    const char *rest = value->text + strlen(name);
    choice->argument = *rest ? rest + 1 : NULL;
    if (same_text(name, EXEC_POLICY))
        return (choice->policy =
                    exec_policy(arguments, value, choice->argument, &choice->plugin.digest, err));
    if (ends_with(name, ".py") || ends_with(name, ".sh"))
        return fail_argument(err, value, "a script needs a command, as in 'exec:%s %.300s'",
                             ends_with(name, ".py") ? "python3" : "sh", name);
    if (names_plugin(name))
        return plugin_open(&choice->plugin, arguments, value, name, err) &&
               find_policy(choice, value, name, err);
    struct argument named = *value;
    named.text = name;
    choice->policy = ps_policy_find(name);
    return choice->policy || fail_unknown(&named, "policy", policy_name_at, err);
}

void policy_choice_release(struct policy_choice *choice)
{
    plugin_close(&choice->plugin);
    *choice = (struct policy_choice){0};
}
