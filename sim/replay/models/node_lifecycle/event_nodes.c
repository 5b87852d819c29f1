#include "replay/models/node_lifecycle/event_nodes.h"

#include "base/random.h"

/* A trace's nodes stand for different nodes of ours, drawn by the seed. */
static void draw_nodes(const struct run *run, uint32_t *ours)
{
    uint32_t count = run_view(run)->prepared->size->nodes;
    FREED uint32_t *left = allocate(count, sizeof *left);
    for (uint32_t i = 0; i < count; i++)
        left[i] = i;
    struct random random = random_stream(run_settings(run)->seed, "fault trace");
    for (uint32_t i = 0; i < run_inputs(run)->events->nodes.count; i++) {
        ours[i] = KEY_NONE;
        if (i < count) {
            uint32_t pick = random_below(&random, count - i);
            ours[i] = left[pick];
            left[pick] = left[count - i - 1];
        }
    }
}

bool match_event_nodes(const struct run *run, uint32_t *ours)
{
    const struct node_events *events = run_inputs(run)->events;
    bool drawn = false;
    for (size_t i = 0; i < events->nodes.count; i++) {
        ours[i] = keys_find_text(&run_inputs(run)->cluster->names, events->nodes.items[i]);
        drawn |= events->foreign && ours[i] == KEY_NONE;
    }
    if (drawn)
        draw_nodes(run, ours);
    return drawn;
}

static bool has_domains(const struct run *run, const char *name)
{
    const struct cluster *cluster = run_inputs(run)->cluster;
    return strchr(name, '=') || run_view(run)->prepared->topology.count ||
           (cluster->count && cluster->facts->rack);
}

static bool unknown_node(const struct run *run, const struct node_event *event, struct error *err)
{
    const struct node_events *events = run_inputs(run)->events;
    const struct keys *names = &run_inputs(run)->cluster->names;
    struct suggestion suggestion = {.typed = events->nodes.items[event->node]};
    for (size_t i = 0; i < names->count; i++)
        suggestion_offer(&suggestion, names->items[i]);
    return fail_at(err, (struct origin){.file = events->source.path, .line = event->line}, "node",
                   "the cluster has no node%s \"%s\"; use one of its names, such as \"%s\"",
                   has_domains(run, suggestion.typed) ? " or domain" : "", suggestion.typed,
                   suggestion.best ? suggestion.best
                   : names->count  ? names->items[0]
                                   : "");
}

static bool is_of_another_period(const struct run *run, const char *name)
{
    const struct cluster *all = run_inputs(run)->all_periods;
    SCOPED(buffer) example = {0};
    struct id_list nodes = {0};
    bool known = all && (keys_find_text(&all->names, name) != KEY_NONE ||
                         domain_nodes(&run_view(run)->prepared->topology, all, name, &nodes,
                                      &example) != DOMAIN_UNKNOWN);
    free(nodes.items);
    return known;
}

bool find_event_domain(const struct run *run, const struct node_event *event, struct id_list *nodes,
                       struct error *err)
{
    const struct node_events *events = run_inputs(run)->events;
    const char *name = events->nodes.items[event->node];
    SCOPED(buffer) example = {0};
    enum domain_match match = domain_nodes(&run_view(run)->prepared->topology,
                                           run_inputs(run)->cluster, name, nodes, &example);
    if (match == DOMAIN_UNKNOWN)
        return is_of_another_period(run, name) || unknown_node(run, event, err);
    if (match == DOMAIN_AMBIGUOUS)
        return fail_at(err, (struct origin){events->source.path, event->line}, "node",
                       "several domains are named \"%.80s\"; give the level and the whole path, as "
                       "in \"%.200s\"",
                       name, example.text);
    return true;
}
