/* What a profile sums, and by what. */
#pragma once

#include "profile/rows/sort_keys.h"

/* The end at which a call stack starts. */
enum stack_order { CALLER_FIRST, CALLEE_FIRST };

enum grouping {
    GROUP_AS_RECORDED,
    GROUP_NEVER,
    GROUP_ALWAYS, /* where the recording has no groups, all its events form one */
};

struct recording;
struct tally;

/* Sees the workers' sums before they become rows, and may refuse them. It is the first member of its state.
 */
struct tally_check {
    bool (*run)(const struct tally_check *check, const struct recording *recording,
                struct tally *const *tallies, size_t count, struct error *error);
};

struct profile_options {
    struct sort_order sort;
    enum grouping grouping;
    bool branches;     /* sum the branches of the samples, each with a weight of 1; excludes stacks */
    bool history;      /* stacks start with the latest branches */
    bool children;     /* each caller of a sample gets a row, and a share of the sample */
    bool graphs;       /* keep what call_graph_build() needs */
    bool by_address;   /* graphs keep apart the addresses within a function */
    bool instructions; /* keep what listing_create() needs */
    bool fades;        /* keep what fading.h needs; excludes branches */
    bool unranked;     /* leave the sections' rows in no order */
    enum stack_order order;
    size_t worker_count;             /* 0 for all */
    size_t max_stack;                /* how many of a stack's innermost frames count */
    const struct tally_check *check; /* for profile_create(); may be NULL */
};

/* Stacks share more at their callers' end, but a caller's graph is a subtree only in the graph's order. */
static inline enum stack_order profile_tree_order(const struct profile_options *options)
{
    return options->children && options->graphs ? options->order : CALLER_FIRST;
}

static inline bool profile_needs_stacks(const struct profile_options *options)
{
    return options->children || options->graphs;
}

/* A profile that fades keeps even samples without stacks in trees, so that there is one way to carry them on.
 */
static inline bool profile_needs_trees(const struct profile_options *options)
{
    return profile_needs_stacks(options) || options->fades;
}
