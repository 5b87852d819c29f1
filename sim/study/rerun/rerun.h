/* A stored result, made again and compared. The command line does the making. */
#pragma once

#include "base/containers/keys.h"
#include "report/report.h"
#include "study/rerun/record.h"

enum { MAX_DIFFERENCES_KEPT = 20 };

struct difference {
    const char *file, *figure;
    const char *stored, *fresh; /* NULL if it is not there */
};

/* A zeroed one is empty. */
struct rerun {
    const char *folder; /* as it was given */
    struct rerun_record record;
    const char *project; /* absolute, and ending in a slash */

    struct keys changed; /* the inputs that are not as they were */
    struct keys files;   /* of the result, that were compared */
    struct keys missing; /* that the stored result should have, and has not */
    size_t figures;      /* compared */
    size_t last_digits;  /* that differ by under a billionth */
    size_t difference_count;
    struct difference differences[MAX_DIFFERENCES_KEPT];
    struct arena arena;
};

static inline bool rerun_is_same_version(const struct rerun *rerun)
{
    return same_text(rerun->record.version, PS_VERSION);
}

/* inputs.c. Looks in `project` if that is not NULL. Fails if an input cannot be read again. */
bool rerun_find_inputs(struct rerun *rerun, const char *project, struct error *err);

/* A text of the record, with the project's place in it. NULL stays NULL. */
const char *rerun_expand(struct rerun *rerun, const char *text);

/* After the command: notes what it read besides the recorded files, as through a pattern. */
void rerun_note_other_inputs(struct rerun *rerun);

/* figures.c. Compares every JSON and CSV file of the fresh result with the stored one. */
bool rerun_compare(struct rerun *rerun, const char *stored, const char *fresh, struct error *err);
bool rerun_compare_file(struct rerun *rerun, const char *name, const char *stored,
                        const char *fresh, struct error *err);

/* report.c */
void rerun_report(const struct rerun *rerun, struct report *report);
void rerun_json(const struct rerun *rerun, struct buffer *out);
void rerun_release(struct rerun *rerun);
