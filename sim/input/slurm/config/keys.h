/* The keys of Slurm's files, as tables that say how each is read and where its value goes. */
#pragma once

#include "input/slurm/config/draft.h"

struct reading;

/* Returns NULL, or what is wrong with the value, as the parsers of units.h do. */
typedef const char *key_reader(struct reading *reading, const char *value);

struct slurm_key {
    const char *name;
    key_reader *read;     /* NULL for a key that is not modelled, or that other code looks up */
    size_t offset;        /* of its field in the reading's target */
    const char *synonyms; /* "a|b", in lower case */
    const char *inert;    /* if it is not modelled: the values, as "a|b", that change nothing */
    int64_t least, most;  /* the range of a number; `most` is 0 for that of its type */
    enum slurm_limit_scope scope;
    uint32_t tres;
    bool is_list; /* commas are part of its value */
};

struct key_table {
    const char *what; /* "partitions" */
    const struct slurm_key *keys;
    size_t count;
    const char *irrelevant; /* "A|B": further keys, which have no bearing on scheduling */
};

extern const struct key_table cluster_keys, parameter_keys, partition_keys, qos_keys,
    association_keys;
extern const struct slurm_key irrelevant_key; /* stands for any of a table's `irrelevant` */

/* Case and spaces do not matter. NULL after offering the names to `nearest`, if that is given. */
const struct slurm_key *key_find(const struct key_table *table, const char *name,
                                 struct suggestion *nearest);

/* What the tables' offsets refer to. The cluster's and the parameters' are in a slurm_site. */
struct partition_target {
    struct slurm_partition partition;
    struct partition_details more;
};

struct association_target {
    struct slurm_association association;
    const char *default_qos, *allowed_qos;
};

/* The settings of one table that are not modelled, for one notice. */
struct omissions {
    struct keys texts;
    struct omission {
        size_t entries;
        const char *first;
    } * items;
    size_t count, capacity;
};

/* The interpretation of a table's entries, one after another. */
struct reading {
    const struct key_table *table;
    struct draft *draft;
    struct slurm_site *site;
    struct arena *arena; /* the site's */
    struct omissions omissions;

    const struct draft_entry *entry;
    const struct setting *setting;
    void *target;
    int64_t limits[LIMIT_SCOPES][MAX_TRES]; /* -1 where there is none */
    bool limits_are_relative;
};

/* Reads each of the entry's settings into `target`, and its limits, if that is not NULL. */
bool read_entry(struct reading *reading, const struct draft_entry *entry, void *target,
                struct slurm_limits *limits, struct error *err);
void reading_release(struct reading *reading); /* adds the notice of what is not modelled */

void *key_field(const struct reading *reading);
/* Notes that the setting being read, or this part of it, is not modelled. Returns NULL. */
const char *not_modelled(struct reading *reading, const char *part);

/* values.c */

bool is_unset(const char *value); /* blank, NONE, UNLIMITED, -1 and the like */

/* Steps through "a,b": puts the next item in `item`, and is false when there is none. */
bool next_listed(const char **list, struct buffer *item);
bool list_has(const char *list, const char *words); /* any of "a|b", in lower case; NULL has none */

/* "minutes", "minutes:seconds", "hours:minutes:seconds" or "days-hours[:minutes[:seconds]]". */
const char *parse_slurm_time(const char *text, int64_t *ms);

key_reader read_nothing;      /* for a key that is looked up by name */
key_reader read_count;        /* uint32_t */
key_reader read_flag;         /* bool */
key_reader read_real;         /* double, not negative */
key_reader read_seconds;      /* int64_t milliseconds, as are the next three */
key_reader read_time;         /* by parse_slurm_time; TIME_NONE if unset */
key_reader read_minutes;      /* the same, rounded up to whole minutes; 0 if unset */
key_reader read_over_time;    /* TIME_ENDLESS if unlimited */
key_reader read_preempt_mode; /* enum slurm_preempt_mode */

/* tres.c */

key_reader read_limit;        /* on the key's one TRES */
key_reader read_tres_limits;  /* "cpu=64,gres/gpu=8" */
key_reader read_tres_weights; /* "CPU=1,Mem=0.25G", into double[MAX_TRES] */
