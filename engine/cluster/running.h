/* Members that are already running, and so are booked even above capacity. Such a member takes what
 * is free, and its node owes it the rest. Room that frees up pays those debts first, so a node's
 * free amounts are never negative, and a booking's holds never change. */
#pragma once

#include "cluster/cluster.h"

/* One device that a member lacks. */
struct device_debt {
    struct ps_request request;
    struct ps_hold hold; /* what pays it; device -1 while nothing does */
};

struct resident {
    struct ps_booking *booking;    /* its member has only the CPU and memory that were free */
    struct resident *next;         /* on the same node */
    int32_t cpu_milli, memory_mib; /* owed */
    struct device_debt *debts;
    uint32_t debt_count, debt_capacity;
};

/* Of one node. Lifted bookings stay listed. */
struct residents {
    struct resident *first;
    struct ps_request paid; /* CPU and memory that are booked against debts */
    bool has_debts;         /* now or earlier */
};

/* ---- place.c ---- */

void ps_book_device(struct ps_cluster *cluster, struct node *node, const struct ps_request *member,
                    struct ps_hold *hold, int sign);
void ps_book_host(struct ps_cluster *cluster, struct node *node, const struct ps_request *member,
                  int sign);
bool ps_hold_is_free(const struct ps_cluster *cluster, const struct ps_booking *booking,
                     uint32_t i);
bool ps_restore_plainly(struct ps_cluster *cluster, struct ps_booking *booking);

/* ---- running.c ---- */

/* A hold on any device that takes one of the request's; device -1 if there is none. */
struct ps_hold ps_any_hold(const struct node *node, const struct ps_request *request,
                           struct ps_option *options);

/* In MiB; 0 if the member's host memory is free, though only when it is counted in bytes. */
int32_t ps_memory_lacked(const struct node *node, const struct ps_request *member);

/* ---- debts.c. All but the first are for a cluster that has `residents`. ---- */

/* Lists the booking, of one member, with a copy of what `owed` is owed. */
void ps_resident_add(struct ps_cluster *cluster, struct ps_booking *booking,
                     const struct resident *owed);
void ps_resident_remove(struct ps_cluster *cluster, struct ps_booking *booking);
void ps_residents_free(struct ps_cluster *cluster);

/* Frees what pays a node's debts; and pays them from what is free, telling the search. */
void ps_debts_unpay(struct ps_cluster *cluster, uint32_t ordinal);
void ps_debts_pay(struct ps_cluster *cluster, uint32_t ordinal);

void ps_debts_after_lift(struct ps_cluster *cluster, const struct ps_booking *booking);
bool ps_restore_among_residents(struct ps_cluster *cluster, struct ps_booking *booking);
