/* Builds a range one instruction at a time. This is where trace decoding asks arch/ about code. */
#pragma once

#include "trace/decoder.h"

struct code_walk {
    struct trace_element range; /* so far; `taken` stays false */
    struct instruction last;
    bool cut_short; /* the instruction after the range is not at hand */
    struct trace_memory *memory;
    uint64_t space;
    struct decoder decoder;
    struct bytes ahead;
};

/* Field by field and in place, because a walk is often one step: clearing or copying it would cost as much.
 */
static inline void code_walk_start(struct code_walk *walk, struct trace_memory *memory, uint64_t space,
                                   uint64_t address, enum arm_set set)
{
    walk->range = (struct trace_element){.range.start = address, .set = set};
    walk->last = (struct instruction){0};
    walk->cut_short = false;
    walk->memory = memory;
    walk->space = space;
    walk->decoder = arm_decoder(set);
    walk->ahead = (struct bytes){0};
}

/* Adds an instruction, or fails and sets `cut_short`. */
bool code_walk_step(struct code_walk *walk);

static inline uint64_t code_walk_address(const struct code_walk *walk)
{
    return trace_range_end(&walk->range);
}

static inline uint32_t code_walk_count(const struct code_walk *walk)
{
    return walk->range.range.count;
}

/* Whether a trace unit reports an instruction of this kind as a branch. */
static inline bool is_traced_branch(enum instruction_kind kind)
{
    return kind != INSTRUCTION_PLAIN && kind != INSTRUCTION_SYSTEM_CALL && kind != INSTRUCTION_TRAP;
}

/* The range, given whether its last instruction was executed. */
static inline struct trace_element code_walk_range(const struct code_walk *walk, bool executed)
{
    struct trace_element range = walk->range;
    range.taken = executed && is_traced_branch(range.last_kind);
    return range;
}
