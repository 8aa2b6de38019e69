/* Loads a run of several nodes part by part, so that neither all files nor all rows are held at
 * once, and so that threads or other processes can help.
 *
 * A part is some consecutive files. Each is first surveyed, for its processes. The first process
 * then chooses and orders those, as for any run. Then each part is loaded into a run of its own,
 * which is merged into the whole. The parts depend only on the files, and are merged in their
 * order, so the result is the same whoever did the work. */
#pragma once

#include "model/parts/wire.h"
#include "model/stored.h"

/* What a thread or process keeps from one task to the next. All zero at first. */
struct helper {
    struct symbols *symbols;
    struct python_names *python_names;
};

enum task_kind { TASK_SURVEY, TASK_LOAD, TASK_DISMISS };

struct task {
    enum task_kind kind;
    size_t first_file, file_count;
    bool is_first; /* of this kind that its helper gets */
};

struct task_list {
    enum task_kind kind;
    /* Both run on the first process. Results are taken one at a time, in the order of the parts,
     * while later parts are asked for.
     */
    void (*ask)(struct stored_run *stored, const struct task *task, struct parcel *out);
    void (*take)(struct stored_run *stored, const struct task *task, struct wire *in);
};

/* tasks.c: has every part's task done. `helpers` may be null. */
MUST_USE struct error *parts_work(struct stored_run *stored, const struct transport *helpers,
                                  const struct task_list *list);

/* survey.c: fills in the files, launches and processes, without their records' cursors. */
MUST_USE struct error *parts_survey(struct stored_run *stored, const struct transport *helpers);
MUST_USE struct error *survey_perform(struct stored_run *part, struct parcel *out);

/* contents.c: adds the locations and definitions of the processes that the run has by now. */
MUST_USE struct error *parts_load(struct stored_run *stored, const struct transport *helpers);
MUST_USE struct error *contents_perform(struct helper *helper, struct stored_run *part,
                                        struct wire *in, struct parcel *out);

/* From a part's indices to the whole run's. */
struct renumbering {
    uint32_t *paths, *sites, *metrics, *files, *modules, *communicators;
};

/* definitions.c */
void definitions_pack(const struct stored_run *part, struct parcel *out);
void definitions_merge(struct stored_run *stored, struct wire *in, struct renumbering *renumbering);
void renumbering_free(struct renumbering *renumbering);

/* arrays.c: `is_counted` is by process. The second adds the locations to the run. */
void arrays_pack(struct run *run, const bool *is_counted, size_t most_moments, struct parcel *out);
void arrays_merge(struct run *run, struct wire *in, const struct renumbering *to);

/* ../communicators.c: returns each one's index in the whole run. The caller frees the array. */
void communicators_pack(const struct stored_run *part, struct parcel *out);
uint32_t *communicators_merge(struct stored_run *stored, struct wire *in);
