/*
 * Code as a trace sees it: runs of instructions that each end at a waypoint, which is an instruction that the
 * trace unit reports. Each is decoded once, and linked to those that follow it. Following the links is bound
 * by the cache, so what that does not need is kept apart.
 */
#pragma once

#include "base/hash.h"
#include "base/table.h"
#include "trace/code_walk.h"

/* What a block and its links depend on, besides the code. */
enum block_rule {
    RULE_WAITS_ARE_WAYPOINTS = 1,
    RULE_RETURN_STACK = 2,
    RULE_IMPLIED_EXCEPTION_RETURN = 4, /* no packet reports one */
    RULE_BITS = 3,
};

/* A way of looking at code. Make it with blocks_view(). */
struct block_view {
    uint64_t space;
    unsigned rules;  /* of enum block_rule */
    uint32_t number; /* stands for both */
};

enum { NO_BLOCK = 0 }; /* blocks are numbered from 1 */

/* The blocks that follow one, by the atom. NO_BLOCK until known, and where leaving takes more than the range.
 */
struct block_links {
    uint32_t next[2];
};

/* Where a block's direct branch goes. */
struct block_ending {
    uint64_t target;
    enum arm_set target_set;
    bool cut_short; /* the code ran out before a waypoint */
};

struct block_slot {
    uint32_t tag; /* see block_tag() */
    uint32_t block;
};

struct known_space {
    uint64_t key;
};

DEFINE_TABLE(space_table, struct known_space, word_key_hash, word_keys_equal);

/* Adding a block moves the others. */
struct blocks {
    struct block_links *links;    /* starts the allocation that holds all four arrays */
    struct trace_element *ranges; /* as they are when the waypoint is executed */
    struct block_ending *endings;
    uint32_t count; /* with the unused first */
    uint32_t capacity;
    struct block_slot *slots; /* twice as many */
    struct space_table spaces;
};

void blocks_init(struct blocks *blocks);
void blocks_deinit(struct blocks *blocks);

/* Whether it is time to start afresh, so that memory stays bounded. */
bool blocks_are_full(const struct blocks *blocks);

struct block_view blocks_view(struct blocks *blocks, uint64_t space, unsigned rules);

/* A hash that differs for any two views or instruction sets at one address. */
static inline uint32_t block_tag(const struct block_view *view, uint64_t address, enum arm_set set)
{
    return (uint32_t)hash_word(0, address) ^ (view->number << 4 | set);
}

static inline struct block_slot *blocks_probe(const struct blocks *blocks, uint64_t address, uint32_t tag)
{
    for (size_t at = tag;; at++) {
        struct block_slot *slot = &blocks->slots[at & (2 * (size_t)blocks->capacity - 1)];
        if (!slot->block || (slot->tag == tag && blocks->ranges[slot->block].range.start == address))
            return slot;
    }
}

uint32_t blocks_add(struct blocks *blocks, const struct block_view *view, uint64_t address, enum arm_set set,
                    struct trace_memory *memory);

/* NO_BLOCK if there is no code at the address. */
static inline uint32_t blocks_find(struct blocks *blocks, const struct block_view *view, uint64_t address,
                                   enum arm_set set, struct trace_memory *memory)
{
    const uint32_t block = blocks_probe(blocks, address, block_tag(view, address, set))->block;
    return UNLIKELY(!block) ? blocks_add(blocks, view, address, set, memory) : block;
}

static inline struct block_ending block_ending_of(const struct code_walk *walk)
{
    return (struct block_ending){walk->last.target, arm_target_set(walk->range.set, &walk->last),
                                 walk->cut_short};
}
