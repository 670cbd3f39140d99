/*
 * Distinct stacks with their sums by thread, event and slice of time, for a viewer that chooses among those
 * later. The result is the same for any number of workers, and must not outlive the session.
 */
#pragma once

#include "profile/tree/slice_tally.h"

/* A zeroed profile is empty. */
struct sliced_profile {
    struct call_tree tree;           /* with DETAIL_FILES, and one root for all threads and events */
    struct step_list stacks;         /* the nodes with samples, each after those below it */
    ARRAY(struct task_name) threads; /* by key */
    ARRAY(struct cell) cells;        /* by stack, event, thread (a position in `threads`) and slice */
    struct slicing slicing;
    struct instruction_counts instructions;
    struct branch_counts *branches;
};

/* Reads the session to its end. `event` chooses one event, or is NULL for all. */
bool sliced_profile_read(struct sliced_profile *profile, struct session *session, const struct filter *filter,
                         const struct event *event, struct error *error);
void sliced_profile_deinit(struct sliced_profile *profile);
