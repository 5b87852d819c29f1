#include "session/plugins/decision.h"

#include "base/base.h"

static void add_seconds(struct json *json, const char *key, int64_t ms)
{
    json_number(json, key, ms == PS_UNKNOWN_MS || ms == PS_ENDLESS_MS ? NAN : (double)ms / 1000);
}

static void add_share(struct json *json, const char *key, int64_t share)
{
    json_number(json, key, (double)share / PS_GPU);
}

static void add_unless(struct json *json, const char *key, int64_t value, int64_t absent)
{
    json_number(json, key, value == absent ? NAN : (double)value);
}

static void add_request(struct json *json, const struct ps_fleet *fleet,
                        const struct ps_request *request)
{
    static const char *const asks[] = {[PS_ASK_WHOLE] = "whole",
                                       [PS_ASK_FRACTION] = "fraction",
                                       [PS_ASK_MEMORY] = "memory",
                                       [PS_ASK_PROFILE] = "profile"};
    json_integer(json, "gpus", request->gpus);
    json_text(json, "ask", asks[request->ask]);
    add_share(json, "demand", ps_fleet_demand(fleet, request));
    json_number(json, "gpu_memory_mib",
                request->ask == PS_ASK_MEMORY ? (double)request->amount : NAN);
    json_integer(json, "cpu_milli", request->cpu_milli);
    json_integer(json, "memory_mib", request->memory_mib);
}

static void add_type(struct json *json, const struct ps_fleet *fleet,
                     const struct ps_node_type *type)
{
    json_object(json, NULL);
    json_integer(json, "nodes", type->node_count);
    add_unless(json, "cpu_milli", type->spec->cpu_milli, PS_UNLIMITED);
    add_unless(json, "memory_mib", type->spec->memory_mib, PS_UNLIMITED);
    json_array(json, "devices");
    for (uint32_t i = 0; i < type->device_count; i++) {
        const struct ps_device_spec *spec = &ps_fleet_kind(fleet, type->device_kinds[i])->spec;
        json_object(json, NULL);
        json_text(json, "model", spec->model ? spec->model->name : NULL);
        json_text(json, "sharing", spec->sharing);
        add_unless(json, "memory_mib", spec->memory_mib, 0);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

void describe_setup(struct json *json, const struct ps_policy_setup *setup)
{
    uint32_t types = ps_fleet_size(setup->fleet)->types;
    json_object(json, "setup");
    json_array(json, "types");
    for (uint32_t type = 0; type < types; type++)
        add_type(json, setup->fleet, ps_fleet_type(setup->fleet, type));
    json_end(json);
    json_array(json, "shapes");
    for (size_t i = 0; i < setup->shape_count; i++) {
        json_object(json, NULL);
        add_request(json, setup->fleet, &setup->shapes[i].request);
        json_unsigned(json, "count", setup->shapes[i].weight);
        json_array(json, "types");
        for (uint32_t type = 0; type < types; type++)
            if (ps_type_check(setup->fleet, type, &setup->shapes[i].request) == PS_FITS)
                json_integer(json, NULL, type);
        json_end(json);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

void describe_event(struct json *json, const char *event, const struct ps_moment *moment,
                    const struct ps_booking *booking)
{
    size_t count = 0;
    const struct ps_hold *holds = ps_booking_holds(booking, &count);
    json_object(json, NULL);
    json_text(json, "event", event);
    add_seconds(json, "time_s", moment->now_ms);
    json_integer(json, "job", moment->job->id);
    json_array(json, "nodes");
    for (size_t i = 0; i < count; i++)
        if (i == 0 || holds[i].member != holds[i - 1].member)
            json_integer(json, NULL, holds[i].node);
    json_end(json);
    json_end(json);
}

static void add_job(struct json *json, const struct ps_job *job)
{
    json_object(json, "job");
    add_unless(json, "id", job->id, UINT32_MAX);
    json_text(json, "name", job->name);
    json_text(json, "queue", job->queue);
    json_integer(json, "priority", job->priority);
    json_integer(json, "members", job->members);
    json_number(json, "arrival_s", (double)job->arrival_ms / 1000);
    add_seconds(json, "duration_s", job->duration_ms);
    json_bool(json, "endless", job->duration_ms == PS_ENDLESS_MS);
    json_end(json);
}

static void add_tenants(struct json *json, const struct ps_cluster *cluster,
                        const struct ps_node *node)
{
    size_t count = 0;
    const struct ps_tenant *tenants = ps_node_tenants(cluster, node, &count);
    json_array(json, "tenants");
    for (size_t i = 0; i < count; i++) {
        json_object(json, NULL);
        add_unless(json, "job", tenants[i].job, UINT32_MAX);
        add_unless(json, "device", tenants[i].device, -1);
        add_share(json, "share", tenants[i].share);
        add_seconds(json, "end_s", tenants[i].end_ms);
        json_end(json);
    }
    json_end(json);
}

static void add_candidate(struct json *json, const struct ps_cluster *cluster,
                          const struct ps_offer *offer, uint32_t alike)
{
    const struct ps_node *node = offer->node;
    json_object(json, NULL);
    json_integer(json, "node", ps_node_id(cluster, node));
    json_integer(json, "type", node->type->id);
    json_integer(json, "alike", alike);
    add_unless(json, "free_cpu_milli", node->free_cpu_milli, INT32_MAX);
    add_unless(json, "free_memory_mib", node->free_memory_mib, INT32_MAX);
    json_array(json, "free");
    for (uint32_t i = 0; i < node->device_count; i++)
        add_share(json, NULL, node->device_free[i]);
    json_end(json);
    add_tenants(json, cluster, node);
    json_array(json, "options");
    for (uint32_t i = 0; i < offer->option_count; i++) {
        json_object(json, NULL);
        json_integer(json, "device", offer->options[i].device);
        add_share(json, "share", offer->options[i].share);
        if (offer->options[i].slot >= 0)
            json_integer(json, "slot", offer->options[i].slot);
        json_end(json);
    }
    json_end(json);
    json_array(json, "picks");
    for (uint32_t i = 0; i < offer->pick_count; i++)
        json_integer(json, NULL, offer->picks[i]);
    json_end(json);
    json_end(json);
}

size_t describe_decision(struct json *json, const struct ps_policy_setup *setup,
                         const struct ps_moment *moment, const struct ps_offer *offers,
                         size_t count, size_t *listed)
{
    add_seconds(json, "time_s", moment->now_ms);
    add_job(json, moment->job);
    json_object(json, "request");
    add_request(json, setup->fleet, offers->request);
    json_end(json);

    FREED uint32_t *empty = allocate(ps_fleet_size(setup->fleet)->types, sizeof *empty);
    for (size_t i = 0; i < count; i++)
        empty[offers[i].node->type->id] += !offers[i].node->members;
    size_t candidates = 0;
    json_array(json, "candidates");
    for (size_t i = 0; i < count; i++) {
        uint32_t *alike =
            offers[i].node->members ? &(uint32_t){1} : &empty[offers[i].node->type->id];
        if (!*alike)
            continue;
        add_candidate(json, moment->cluster, &offers[i], *alike);
        listed[candidates++] = i;
        *alike = 0;
    }
    json_end(json);
    return candidates;
}

static bool read_index(const char **text, size_t bound, size_t *index)
{
    *text += strspn(*text, " \t");
    size_t digits = strspn(*text, "0123456789");
    *index = strtoul(*text, NULL, 10);
    *text += digits;
    return digits && *index < bound;
}

static bool is_blank(const char *text)
{
    return !text[strspn(text, " \t\r\n")];
}

bool read_answer(const char *text, struct ps_offer *offers, const size_t *listed, size_t candidates,
                 size_t *chosen)
{
    size_t index = 0;
    if (!read_index(&text, candidates, &index))
        return false;
    struct ps_offer *offer = &offers[ *chosen = listed[index]];
    for (uint32_t i = 0; i < offer->pick_count && (i || !is_blank(text)); i++) {
        if (!read_index(&text, offer->option_count, &index))
            return false;
        offer->picks[i] = (uint32_t)index;
    }
    return is_blank(text);
}
