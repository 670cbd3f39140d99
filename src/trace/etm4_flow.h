/* Follows the events of ETMv4 and ETE through the code, once they are certain, and makes elements of them. */
#pragma once

#include "trace/blocks.h"
#include "trace/engine.h"
#include "trace/etm4_packets.h"

enum { RETURN_STACK_DEPTH = 16 }; /* a trace unit's has at most 15 entries */

/* Mirrors the one by which a trace unit leaves out the addresses of returns. */
struct return_stack {
    struct etm4_address entries[RETURN_STACK_DEPTH];
    size_t top;
    size_t count;
};

enum etm4_place {
    PLACE_UNKNOWN,
    PLACE_KNOWN,
    PLACE_RETURNED, /* after an indirect branch: at the top of the return stack, if any, unless an address
                       comes */
};

struct etm4_flow {
    struct blocks *blocks;
    struct trace_memory *memory;
    struct trace_elements *output;

    enum etm4_place place;
    uint64_t address; /* where execution goes on. It and `set` are stale while there is a `block` */
    enum arm_set set;
    uint32_t block; /* the one there, if it has been looked up */
    struct block_view view;
    bool has_context;
    bool is_64_bit;

    struct return_stack returns;
    bool returns_paused;      /* nothing is pushed between a trace info and its address */
    bool has_link;            /* an indirect call pushes only once its target is known */
    struct etm4_address link; /* where it returns to */
    uint32_t waiting_q;       /* the instructions of a Q element whose address is still to come */
};

struct etm4_flow etm4_flow_for(const struct trace_unit *unit, struct blocks *blocks,
                               struct trace_memory *memory, struct trace_elements *output);

void etm4_flow_apply(struct etm4_flow *flow, const struct etm4_event *event);

/* Short cuts for the two commonest events. `count` is at most 64. */
void etm4_flow_atoms(struct etm4_flow *flow, uint64_t bits, size_t count);
void etm4_flow_address(struct etm4_flow *flow, struct etm4_address address);

/* Adds a gap, and forgets where execution is. */
void etm4_flow_break(struct etm4_flow *flow, enum trace_gap_cause cause);

/* Empties the blocks, and keeps the place. */
void etm4_flow_forget_blocks(struct etm4_flow *flow);
