/* Arm's instruction sets, for the code that tells them apart: traces, mapping symbols and the unwinder. */
#pragma once

#include "arch/instruction.h"

extern const struct instruction_set isa_a64, isa_a32, isa_t32;

/* One of those in a byte, for what a trace has millions of. */
enum __attribute__((packed)) arm_set { ARM_NONE, ARM_A64, ARM_A32, ARM_T32 };

static inline struct decoder arm_decoder(enum arm_set set)
{
    static const struct instruction_set *const sets[] = {
        [ARM_A64] = &isa_a64, [ARM_A32] = &isa_a32, [ARM_T32] = &isa_t32};
    return (struct decoder){.set = sets[set]};
}

/* The set at the target of a direct branch in `set`. */
static inline enum arm_set arm_target_set(enum arm_set set, const struct instruction *branch)
{
    return !branch->exchanges ? set : set == ARM_A32 ? ARM_T32 : ARM_A32;
}

/* The `it_state` where `before` ends, for entering T32 code in the middle. It must start at an instruction,
 * and may be long: only its end is read. */
uint8_t t32_it_state_after(struct bytes before);
