/* Builds the call stacks of one worker's samples: from recorded chains, or by unwinding. */
#pragma once

#include "resolve/frames.h"
#include "resolve/truncation.h"
#include "unwind/unwinder.h"

struct stack {
    struct stack_entry *items;
    size_t count;
    size_t capacity;
};

/* Adds the frames of one address, given the innermost. */
static inline void stack_push(struct stack *stack, uint64_t address, const struct frame *frame)
{
    do
        ARRAY_PUSH(stack, (struct stack_entry){address, frame});
    while (frame++->inlined);
}

/* The entries of a stack that came from the last run of return addresses in its chain, and how they were
 * looked up. */
struct callers {
    size_t start;
    size_t end;
    const struct address_space *space;
    uint64_t moment;
    enum cpu_mode mode;
    bool in_kernel;
};

/* An address whose frames are being fetched. */
struct waiting_address {
    uint64_t address;
    struct site site;
};

/* Set the first five members, which stay the caller's, and leave the rest zero. */
struct stack_builder {
    struct frames *frames;
    struct locator *locator;
    const struct arch *arch; /* of the recording; may be NULL */
    bool chains_only;        /* for these two, see `struct pass` */
    bool sparse;

    struct stack stack;
    struct callers callers;
    ARRAY(struct waiting_address) waiting;

    /* Of the sample before. Most of its outer callers are those of the next, and are copied. */
    struct stack last_stack;
    struct callers last_callers;

    struct unwinder *unwinder;
    const struct frame *truncated;
    struct truncation_tally tally;
};

void stack_builder_deinit(struct stack_builder *builder);

/* Sets the sample's stack, which lasts until the next call. `user_chain` is a deferred chain, or empty. */
void stack_build(struct stack_builder *builder, struct sample *sample, struct bytes user_chain);
