/* Arm's A32 and T32, where any instruction that writes the pc is a branch. */
#include "arch/arm.h"
#include "arch/decoders.h"

enum { FP = 11, SP = 13, LR = 14, PC = 15 };
enum { CONDITION_ALWAYS = 14, CONDITION_NONE = 15 };
enum { A32_PC_AHEAD = 8, T32_PC_AHEAD = 4 }; /* an instruction reads the pc as its own address plus this */

static enum instruction_kind jump_through(uint32_t source_register)
{
    return source_register == LR ? INSTRUCTION_RETURN : INSTRUCTION_INDIRECT_JUMP;
}

/* An ldm that loads the pc. APCS frames return with `ldmdb fp, {..., sp, pc}`. */
static enum instruction_kind load_multiple_kind(uint32_t word)
{
    const uint32_t base = bits(word, 19, 16);
    return base == SP || (base == FP && bit(word, SP)) ? INSTRUCTION_RETURN : INSTRUCTION_INDIRECT_JUMP;
}

/* An ldr into the pc. */
static enum instruction_kind load_kind(uint32_t word, bool post_indexed)
{
    return post_indexed && bits(word, 19, 16) == SP ? INSTRUCTION_RETURN : INSTRUCTION_INDIRECT_JUMP;
}

static bool ends_in_mov_lr_pc(struct bytes before)
{
    const size_t word = sizeof(uint32_t);
    return before.size >= word &&
           bits(load_u32(before.data + before.size - word, ORDER_LITTLE), 27, 0) == 0x01a0e00f;
}

static uint64_t a32_target(uint32_t word, uint64_t address)
{
    return address + A32_PC_AHEAD + 4 * sign_extend(word, 24);
}

static void decode_a32_unconditional(uint32_t word, uint64_t address, struct instruction *instruction)
{
    if (bits(word, 27, 25) == 5) { /* blx */
        set_call(instruction, a32_target(word, address) + 2 * bits(word, 24, 24));
        instruction->exchanges = true;
    } else if ((word & 0x0e50ffff) == 0x08100a00) { /* rfe */
        instruction->kind = INSTRUCTION_EXCEPTION_RETURN;
    } else if ((word & 0x0ffffff0) == 0x057ff060) { /* isb */
        instruction->mark = MARK_BARRIER;
    }
}

static void decode_a32_data_processing(uint32_t word, struct instruction *instruction)
{
    static const struct encoding miscellaneous[] = {
        {0x0fffffff, 0x012fff1e, INSTRUCTION_RETURN, MARK_NONE},           /* bx lr */
        {0x0ffffff0, 0x012fff10, INSTRUCTION_INDIRECT_JUMP, MARK_NONE},    /* bx */
        {0x0ffffff0, 0x012fff20, INSTRUCTION_INDIRECT_JUMP, MARK_NONE},    /* bxj */
        {0x0ffffff0, 0x012fff30, INSTRUCTION_INDIRECT_CALL, MARK_NONE},    /* blx */
        {0x0fffffff, 0x0160006e, INSTRUCTION_EXCEPTION_RETURN, MARK_NONE}, /* eret */
        {0x0fd000f0, 0x01400070, INSTRUCTION_SYSTEM_CALL, MARK_NONE},      /* hvc, smc */
        {0x0fd000f0, 0x01000070, INSTRUCTION_TRAP, MARK_NONE},             /* hlt, bkpt */
        {0x0ffffffe, 0x0320f002, INSTRUCTION_PLAIN, MARK_WAIT},            /* wfe, wfi */
    };
    const bool is_multiply_or_extra_load = (word & 0x02000090) == 0x90;
    if (bits(word, 24, 23) == 2) /* comparisons, which write no register, share their opcodes with these */
        match_encodings(miscellaneous, COUNT_OF(miscellaneous), word, instruction);
    else if (bits(word, 15, 12) != PC || is_multiply_or_extra_load)
        return;
    else if (bit(word, 20)) /* subs pc, lr, #4 */
        instruction->kind = INSTRUCTION_EXCEPTION_RETURN;
    else if (bits(word, 27, 4) == 0x01a0f00) /* mov pc, register */
        instruction->kind = jump_through(bits(word, 3, 0));
    else
        instruction->kind = INSTRUCTION_INDIRECT_JUMP;
}

static void decode_a32_word(uint32_t word, uint64_t address, struct instruction *instruction)
{
    const uint32_t condition = bits(word, 31, 28);
    if (condition == CONDITION_NONE) {
        decode_a32_unconditional(word, address, instruction);
        return;
    }
    const bool is_media = (word & 0x02000010) == 0x02000010; /* among the loads */
    if (bits(word, 27, 26) == 0)
        decode_a32_data_processing(word, instruction);
    else if (bits(word, 27, 24) == 0xa) /* b */
        set_jump(instruction, a32_target(word, address), false);
    else if (bits(word, 27, 24) == 0xb) /* bl */
        set_call(instruction, a32_target(word, address));
    else if (bits(word, 27, 24) == 0xf) /* svc */
        instruction->kind = INSTRUCTION_SYSTEM_CALL;
    else if ((word & 0x0c50f000) == 0x0410f000 && !is_media) /* ldr pc */
        instruction->kind = load_kind(word, !bit(word, 24));
    else if ((word & 0x0e108000) == 0x08108000) /* ldm {..., pc}, with or without ^ */
        instruction->kind = bit(word, 22) ? INSTRUCTION_EXCEPTION_RETURN : load_multiple_kind(word);
    else if ((word & 0xfff000f0) == 0xe7f000f0) /* udf */
        instruction->kind = INSTRUCTION_TRAP;
    instruction->conditional = instruction->kind != INSTRUCTION_PLAIN && condition != CONDITION_ALWAYS;
}

static size_t decode_a32(struct decoder *decoder, struct bytes code, uint64_t address,
                         struct instruction *instruction)
{
    (void)decoder;
    if (code.size < sizeof(uint32_t))
        return 0;
    decode_a32_word(load_u32(code.data, ORDER_LITTLE), address, instruction);
    return sizeof(uint32_t);
}

static void decode_t32_narrow(uint32_t half, uint64_t pc, struct instruction *instruction)
{
    static const struct encoding without_target[] = {
        {0xff80, 0x4780, INSTRUCTION_INDIRECT_CALL, MARK_NONE}, /* blx */
        {0xff87, 0x4487, INSTRUCTION_INDIRECT_JUMP, MARK_NONE}, /* add pc, register */
        {0xff00, 0xbd00, INSTRUCTION_RETURN, MARK_NONE},        /* pop {..., pc} */
        {0xff00, 0xdf00, INSTRUCTION_SYSTEM_CALL, MARK_NONE},   /* svc */
        {0xff00, 0xde00, INSTRUCTION_TRAP, MARK_NONE},          /* udf */
        {0xff00, 0xbe00, INSTRUCTION_TRAP, MARK_NONE},          /* bkpt */
        {0xffc0, 0xba80, INSTRUCTION_TRAP, MARK_NONE},          /* hlt */
        {0xffef, 0xbf20, INSTRUCTION_PLAIN, MARK_WAIT},         /* wfe, wfi */
    };
    const uint32_t group = bits(half, 15, 12);
    if (group == 0xe) /* b */
        set_jump(instruction, pc + 2 * sign_extend(half, 11), false);
    else if (group == 0xd && bits(half, 11, 8) < CONDITION_ALWAYS) /* b<cond> */
        set_jump(instruction, pc + 2 * sign_extend(half, 8), true);
    else if ((half & 0xf500) == 0xb100) /* cbz, cbnz */
        set_jump(instruction, pc + (bits(half, 9, 9) << 6 | bits(half, 7, 3) << 1), true);
    else if ((half & 0xff80) == 0x4700 || (half & 0xff87) == 0x4687) /* bx; mov pc, register */
        instruction->kind = jump_through(bits(half, 6, 3));
    else if (group == 0x4 || group >= 0xb)
        match_encodings(without_target, COUNT_OF(without_target), half, instruction);
}

/* The distance of b.w, bl and blx. Two of its bits are stored as whether they equal the sign. */
static uint64_t t32_long_distance(uint32_t word)
{
    const uint32_t sign = bits(word, 26, 26);
    const uint32_t top =
        sign << 2 | (uint32_t)(bit(word, 13) == sign) << 1 | (uint32_t)(bit(word, 11) == sign);
    return sign_extend(top << 22 | bits(word, 25, 16) << 12 | bits(word, 10, 0) << 1, 25);
}

static uint64_t t32_conditional_distance(uint32_t word)
{
    return sign_extend(bits(word, 26, 26) << 20 | bits(word, 11, 11) << 19 | bits(word, 13, 13) << 18 |
                           bits(word, 21, 16) << 12 | bits(word, 10, 0) << 1,
                       21);
}

/* The low-overhead loops of Armv8.1-M. */
static void decode_t32_loop(uint32_t word, uint64_t pc, struct instruction *instruction)
{
    if ((word & 0xff80f001) != 0xf000c001)
        return;
    const uint64_t distance = bits(word, 10, 1) << 2 | bits(word, 11, 11) << 1;
    if (bits(word, 19, 16) != 15) /* wls, wlstp */
        set_jump(instruction, pc + distance, true);
    else if (bits(word, 22, 20) <= 2) /* le and letp; without lr, le always branches */
        set_jump(instruction, pc - distance, !bit(word, 21));
}

static void decode_t32_control(uint32_t word, uint64_t pc, struct instruction *instruction)
{
    static const struct encoding miscellaneous[] = {
        {0xfff0ff00, 0xf3d08f00, INSTRUCTION_EXCEPTION_RETURN, MARK_NONE}, /* subs pc, lr, #n; eret */
        {0xfff0ffff, 0xf3c08f00, INSTRUCTION_INDIRECT_JUMP, MARK_NONE},    /* bxj */
        {0xffe0f000, 0xf7e08000, INSTRUCTION_SYSTEM_CALL, MARK_NONE},      /* hvc, smc */
        {0xfff0f000, 0xf7f0a000, INSTRUCTION_TRAP, MARK_NONE},             /* udf.w */
        {0xfffffff0, 0xf3bf8f60, INSTRUCTION_PLAIN, MARK_BARRIER},         /* isb */
        {0xfffffffe, 0xf3af8002, INSTRUCTION_PLAIN, MARK_WAIT},            /* wfe.w, wfi.w */
    };
    const bool links = bit(word, 14);
    if (bit(word, 12) && links) { /* bl */
        set_call(instruction, pc + t32_long_distance(word));
    } else if (bit(word, 12)) { /* b.w */
        set_jump(instruction, pc + t32_long_distance(word), false);
    } else if (links && !bit(word, 0)) { /* blx */
        set_call(instruction, (pc & ~(uint64_t)3) + t32_long_distance(word));
        instruction->exchanges = true;
    } else if (links) {
        decode_t32_loop(word, pc, instruction);
    } else if (bits(word, 25, 22) < CONDITION_ALWAYS) { /* b<cond>.w */
        set_jump(instruction, pc + t32_conditional_distance(word), true);
    } else {
        match_encodings(miscellaneous, COUNT_OF(miscellaneous), word, instruction);
    }
}

/* The first halfword is the high one. */
static void decode_t32_wide(uint32_t word, uint64_t pc, struct instruction *instruction)
{
    if (!bit(word, 15)) /* everything below has it */
        return;
    const uint32_t multiple = word & 0xffd00000;
    if (bits(word, 31, 27) == 0x1e)
        decode_t32_control(word, pc, instruction);
    else if (multiple == 0xe8900000 || multiple == 0xe9100000) /* ldmia, ldmdb {..., pc} */
        instruction->kind = load_multiple_kind(word);
    else if (multiple == 0xe8100000 || multiple == 0xe9900000) /* rfedb, rfeia */
        instruction->kind = INSTRUCTION_EXCEPTION_RETURN;
    else if ((word & 0xff70f000) == 0xf850f000) /* ldr pc */
        instruction->kind = load_kind(word, (word & 0x00800d00) == 0x900);
    else if ((word & 0xfff0ffe0) == 0xe8d0f000) /* tbb, tbh */
        instruction->kind = INSTRUCTION_INDIRECT_JUMP;
}

static size_t t32_length(uint32_t first_half)
{
    return bits(first_half, 15, 11) >= 0x1d ? 4 : 2;
}

/* The state's high half is the current condition, and its low five bits shift up until the block ends. */
static uint8_t next_it_state(uint8_t state, uint32_t first_half)
{
    if (bits(first_half, 15, 8) == 0xbf && bits(first_half, 3, 0)) /* it */
        return (uint8_t)first_half;
    return bits(state, 2, 0) ? (uint8_t)((state & 0xe0U) | bits(state, 3, 0) << 1) : 0;
}

static size_t decode_t32(struct decoder *decoder, struct bytes code, uint64_t address,
                         struct instruction *instruction)
{
    uint8_t *it_state = &decoder->it_state;
    if (code.size < 2)
        return 0;
    const uint32_t first = load_u16(code.data, ORDER_LITTLE);
    const size_t length = t32_length(first);
    if (code.size < length)
        return 0;
    if (length == 2)
        decode_t32_narrow(first, address + T32_PC_AHEAD, instruction);
    else
        decode_t32_wide(first << 16 | load_u16(code.data + 2, ORDER_LITTLE), address + T32_PC_AHEAD,
                        instruction);
    const bool ignores_block = bits(first, 15, 8) == 0xbe || bits(first, 15, 8) == 0xba; /* bkpt, hlt */
    if (*it_state && *it_state >> 4 < CONDITION_ALWAYS && instruction->kind != INSTRUCTION_PLAIN &&
        !ignores_block)
        instruction->conditional = true;
    *it_state = next_it_state(*it_state, first);
    return length;
}

uint8_t t32_it_state_after(struct bytes before)
{
    enum { LONGEST_REACH = 2 + 3 * 4 }; /* from an `it` to the last instruction of its block */
    const uint8_t *end = before.data + before.size;
    size_t distance = MIN(LONGEST_REACH, before.size & ~(size_t)1);
    /* A halfword that cannot start a wide instruction is the end of an instruction, narrow or wide. */
    while (distance + 2 <= before.size && t32_length(load_u16(end - distance - 2, ORDER_LITTLE)) == 4)
        distance += 2;
    uint8_t state = 0;
    while (distance) {
        const uint32_t first = load_u16(end - distance, ORDER_LITTLE);
        if (t32_length(first) > distance)
            return 0;
        state = next_it_state(state, first);
        distance -= t32_length(first);
    }
    return state;
}

const struct instruction_set isa_a32 = {
    .decode = decode_a32,
    .address_mask = UINT32_MAX,
    .alignment = 4,
    .longest_call = 4,
    .opcodes = {.machine = "arm", .options = "no-force-thumb"},
    .links_next = ends_in_mov_lr_pc,
};

const struct instruction_set isa_t32 = {
    .decode = decode_t32,
    .address_mask = UINT32_MAX,
    .alignment = 2,
    .longest_call = 4,
    .opcodes = {.machine = "arm", .options = "force-thumb"},
};
