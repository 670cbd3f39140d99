/* One worker's share of a call tree, for call_tree.c and for sums that are kept by its stacks. */
#pragma once

#include "profile/place.h"
#include "profile/stack_tree.h"
#include "profile/tree/call_tree.h"

static inline uint64_t tree_thread_hash(const struct tree_thread *thread)
{
    return hash_word((uintptr_t)thread->name << 16, (uint64_t)thread->tid << 8 ^ thread->event->index);
}

static inline bool tree_threads_equal(const struct tree_thread *a, const struct tree_thread *b)
{
    return a->event == b->event && a->name == b->name && a->pid == b->pid && a->tid == b->tid;
}

struct known_thread {
    struct tree_thread key;
};

DEFINE_TABLE(known_thread_table, struct known_thread, tree_thread_hash, tree_threads_equal);

/* The samples of one thread at one leaf. */
struct leaf_share {
    uint64_t key; /* the number of the thread, above that of the leaf */
    struct sum sum;
};

DEFINE_TABLE(leaf_share_table, struct leaf_share, word_key_hash, word_keys_equal);

/* A stack's steps are the number of its thread, those of its places from the outermost, and STEP_SAMPLED. */
struct call_tree_part {
    enum tree_detail detail;
    bool shares_nodes; /* the first step is always 0, and `shares` tells the threads apart */
    struct known_thread_table threads;
    struct place_table places;
    struct stack_tree stacks; /* with one root, and never finished */
    struct leaf_share_table shares;
    uint32_t
        *merged; /* after the merge, by the result of call_tree_part_add(): an index into the tree's stacks */

    struct step_list frame_places; /* by frame index: the number of its place plus one, or 0 */
    struct step_list steps;
    uint64_t stackless_count;
    struct leaf_shortcut *shortcuts; /* NULL until there have been many samples with no stack */
};

struct call_tree_part *call_tree_part_create(enum tree_detail detail, bool shares_nodes);
void call_tree_part_destroy(struct call_tree_part *part);

/* Returns a number for the sample's thread and stack. */
uint32_t call_tree_part_add(struct call_tree_part *part, const struct tree_thread *thread,
                            const struct sample *sample);

/* Fills an empty tree, but for its timeline. The parts can take no more samples. In call_tree_merge.c. */
void call_tree_merge(struct call_tree *tree, struct call_tree_part *const *parts, size_t count);
