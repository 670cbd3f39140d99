/* What the decoders of instructions share. Only this folder includes this. */
#pragma once

#include "arch/tables.h"

/* Bits `high` down to `low`, where bit 0 is the least significant. */
static inline uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & UINT32_MAX >> (31 - high + low);
}

static inline bool bit(uint32_t word, unsigned position)
{
    return word >> position & 1;
}

static inline void set_kind(struct instruction *instruction, enum instruction_kind kind, bool conditional)
{
    instruction->kind = kind;
    instruction->conditional = conditional;
}

static inline void set_jump(struct instruction *instruction, uint64_t target, bool conditional)
{
    set_kind(instruction, INSTRUCTION_JUMP, conditional);
    instruction->target = target;
}

static inline void set_call(struct instruction *instruction, uint64_t target)
{
    instruction->kind = INSTRUCTION_CALL;
    instruction->target = target;
}

/* One encoding that the word alone settles. */
struct encoding {
    uint32_t mask;
    uint32_t pattern;
    enum instruction_kind kind;
    enum instruction_mark mark;
};

/* Applies the first of the encodings that matches, if any does. */
static inline bool match_encodings(const struct encoding *encodings, size_t count, uint32_t word,
                                   struct instruction *instruction)
{
    for (size_t at = 0; at < count; at++) {
        if ((word & encodings[at].mask) == encodings[at].pattern) {
            instruction->kind = encodings[at].kind;
            instruction->mark = encodings[at].mark;
            return true;
        }
    }
    return false;
}
