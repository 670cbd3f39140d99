/* Gives the samples of a stack tree to rows: to the sampled place, and once to each distinct caller. */
#pragma once

#include "profile/rows/section.h"
#include "profile/stack_tree.h"

/* Where the sums of one origin go. */
struct destination {
    struct section *section;
    size_t member;
    const struct context *context;
};

struct attribution;

/* `row_places[N]` is the place with number N, reduced to the facts that are sorted by. It must outlive the
 * attribution. */
struct attribution *attribution_create(const struct profile_options *options,
                                       const struct place_table *places, const struct place *row_places);
void attribution_destroy(struct attribution *attribution);

/* Adds the stacks under one root of a finished tree. */
void attribution_add(struct attribution *attribution, const struct stack_tree *trees, uint8_t tree,
                     uint32_t root, const struct destination *destination);
