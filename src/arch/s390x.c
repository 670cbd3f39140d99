/* 64-bit IBM Z. */
#include "arch/decoders.h"

enum { LINK_REGISTER = 14 };

/* A mask has a bit for each outcome on which to branch. A comparison never gives the lowest. */
enum { ANY_CONDITION_CODE = 0xf, ANY_COMPARISON = 0xe };

static uint32_t high_half(uint8_t byte)
{
    return bits(byte, 7, 4);
}

static uint32_t low_half(uint8_t byte)
{
    return bits(byte, 3, 0);
}

/* The first byte, then the second part of the opcode where the formats of interest have one, or else 0. */
static uint32_t opcode_of(const uint8_t *at)
{
    const uint32_t first = (uint32_t)at[0] << 8;
    switch (at[0]) {
    case 0xa7:
    case 0xc0:
    case 0xcc:
        return first | low_half(at[1]);
    case 0x01:
    case 0xb2:
    case 0xb9:
        return first | at[1];
    case 0xe3:
    case 0xeb:
    case 0xec:
        return first | at[5];
    default:
        return first;
    }
}

static uint64_t near_target(const uint8_t *at, uint64_t address)
{
    return address + 2 * sign_extend(load_u16(at + 2, ORDER_BIG), 16);
}

static uint64_t far_target(const uint8_t *at, uint64_t address)
{
    return address + 2 * sign_extend(load_u32(at + 2, ORDER_BIG), 32);
}

static struct instruction on_mask(enum instruction_kind kind, uint32_t mask, uint32_t always, uint64_t target)
{
    if (!(mask & always))
        return (struct instruction){0};
    return (struct instruction){.kind = kind, .conditional = (mask & always) != always, .target = target};
}

static struct instruction sometimes(enum instruction_kind kind, uint64_t target)
{
    return (struct instruction){.kind = kind, .conditional = true, .target = target};
}

/* With another link register, a call only finds a literal pool or enters a tracing stub. */
static struct instruction call(enum instruction_kind kind, const uint8_t *at, uint64_t target)
{
    return (struct instruction){
        .kind = kind, .target = target, .frameless = high_half(at[1]) != LINK_REGISTER};
}

/* The forms that take the target from a register, where register 0 means not to branch. */
static struct instruction through_register(uint32_t number, struct instruction branch)
{
    return number ? branch : (struct instruction){0};
}

static struct instruction classify(const uint8_t *at, uint64_t address)
{
    const uint32_t first = high_half(at[1]);
    const uint32_t second = low_half(at[1]);
    switch (opcode_of(at)) {
    case 0xa704: /* brc */
        return on_mask(INSTRUCTION_JUMP, first, ANY_CONDITION_CODE, near_target(at, address));
    case 0xc004: /* brcl */
        return on_mask(INSTRUCTION_JUMP, first, ANY_CONDITION_CODE, far_target(at, address));
    case 0x0700: /* bcr */
        return through_register(
            second, on_mask(second == LINK_REGISTER ? INSTRUCTION_RETURN : INSTRUCTION_INDIRECT_JUMP, first,
                            ANY_CONDITION_CODE, 0));
    case 0x4700: /* bc */
    case 0xe347: /* bic */
        return on_mask(INSTRUCTION_INDIRECT_JUMP, first, ANY_CONDITION_CODE, 0);
    case 0x0b00: /* bsm */
        return through_register(second, (struct instruction){.kind = INSTRUCTION_INDIRECT_JUMP});

    case 0xa705: /* bras */
        return call(INSTRUCTION_CALL, at, near_target(at, address));
    case 0xc005: /* brasl */
        return call(INSTRUCTION_CALL, at, far_target(at, address));
    case 0x0500: /* balr */
    case 0x0c00: /* bassm */
    case 0x0d00: /* basr */
        return through_register(second, call(INSTRUCTION_INDIRECT_CALL, at, 0));
    case 0x4500: /* bal */
    case 0x4d00: /* bas */
        return call(INSTRUCTION_INDIRECT_CALL, at, 0);

    case 0xa706 ... 0xa707: /* brct, brctg */
    case 0x8400:            /* brxh */
    case 0x8500:            /* brxle */
    case 0xec44 ... 0xec45: /* brxhg, brxlg */
        return sometimes(INSTRUCTION_JUMP, near_target(at, address));
    case 0xcc06: /* brcth */
        return sometimes(INSTRUCTION_JUMP, far_target(at, address));
    case 0x0600: /* bctr */
        return through_register(second, sometimes(INSTRUCTION_INDIRECT_JUMP, 0));
    case 0xb946: /* bctgr */
        return through_register(low_half(at[3]), sometimes(INSTRUCTION_INDIRECT_JUMP, 0));
    case 0x4600:            /* bct */
    case 0xe346:            /* bctg */
    case 0x8600:            /* bxh */
    case 0x8700:            /* bxle */
    case 0xeb44 ... 0xeb45: /* bxhg, bxleg */
        return sometimes(INSTRUCTION_INDIRECT_JUMP, 0);

    case 0xec64 ... 0xec65: /* cgrj, clgrj */
    case 0xec76 ... 0xec77: /* crj, clrj */
        return on_mask(INSTRUCTION_JUMP, high_half(at[4]), ANY_COMPARISON, near_target(at, address));
    case 0xec7c ... 0xec7f: /* cgij, clgij, cij, clij */
        return on_mask(INSTRUCTION_JUMP, second, ANY_COMPARISON, near_target(at, address));
    case 0xece4 ... 0xece5: /* cgrb, clgrb */
    case 0xecf6 ... 0xecf7: /* crb, clrb */
        return on_mask(INSTRUCTION_INDIRECT_JUMP, high_half(at[4]), ANY_COMPARISON, 0);
    case 0xecfc ... 0xecff: /* cgib, clgib, cib, clib */
        return on_mask(INSTRUCTION_INDIRECT_JUMP, second, ANY_COMPARISON, 0);

    case 0xb960 ... 0xb961: /* cgrt, clgrt */
    case 0xb972 ... 0xb973: /* crt, clrt */
        return on_mask(INSTRUCTION_TRAP, high_half(at[2]), ANY_COMPARISON, 0);
    case 0xec70 ... 0xec73: /* cgit, clgit, cit, clfit */
        return on_mask(INSTRUCTION_TRAP, high_half(at[4]), ANY_COMPARISON, 0);
    case 0xeb23: /* clt */
    case 0xeb2b: /* clgt */
        return on_mask(INSTRUCTION_TRAP, second, ANY_COMPARISON, 0);
    case 0xe385:            /* lgat */
    case 0xe39c ... 0xe39d: /* llgtat, llgfat */
    case 0xe39f:            /* lat */
    case 0xe3c8:            /* lfhat */
        return sometimes(INSTRUCTION_TRAP, 0);
    case 0x0000: /* never assigned: Linux's breakpoint */
    case 0x01ff: /* trap2 */
    case 0xb2ff: /* trap4 */
        return (struct instruction){.kind = INSTRUCTION_TRAP};

    case 0x0a00: /* svc */
        return (struct instruction){.kind = INSTRUCTION_SYSTEM_CALL};
    case 0x8200: /* lpsw */
    case 0xb2b2: /* lpswe */
    case 0xeb71: /* lpswey */
        return (struct instruction){.kind = INSTRUCTION_EXCEPTION_RETURN};
    default:
        return (struct instruction){0};
    }
}

static size_t decode_s390x(struct decoder *decoder, struct bytes code, uint64_t address,
                           struct instruction *instruction)
{
    (void)decoder;
    static const uint8_t lengths[] = {2, 4, 4, 6}; /* by the first two bits */
    if (!code.size || code.size < lengths[code.data[0] >> 6])
        return 0;
    *instruction = classify(code.data, address);
    return lengths[code.data[0] >> 6];
}

static const struct instruction_set isa_s390x = {
    .decode = decode_s390x,
    .address_mask = UINT64_MAX,
    .alignment = 2,
    .longest_call = 6,
    .opcodes = {.machine = "s390:64-bit"},
    .order = CODE_BIG,
};

static struct stub decode_stub(struct cursor code, uint64_t address)
{
    enum { SHORT_STUB = 16, LONG_STUB = 32 };
    if (cursor_u16(&code) != 0xc010) /* larl %r1, slot */
        return (struct stub){0};
    const uint64_t slot = address + 2 * sign_extend(cursor_u32(&code), 32);
    if (cursor_u32(&code) != 0xe3101000 || cursor_u16(&code) != 0x0004) /* lg %r1, 0(%r1) */
        return (struct stub){0};
    /* A long one goes on to load the relocation's index, for lazy binding. */
    const bool is_long = take_bytes(&code, "\x07\xf1\x0d\x10") || /* br %r1; basr %r1, 0 */
                         take_bytes(&code, "\xc0\x01");           /* lgfi %r0, index */
    return (struct stub){.size = is_long ? LONG_STUB : SHORT_STUB, .slot = slot};
}

enum { S390_F0 = 16, S390_PC = 33 };

static const struct register_run s390x_context[] = {{0, S390_PC, 1}, {1, 0, 16}, {0}};

static const struct register_facts registers_s390x = {
    .sampled = LOW_BITS(S390_F0 + 8) | (uint64_t)1 << S390_PC,
    .pc = S390_PC,
    .stack_pointer = 15,
    .frame_pointer = 15,
    .link = 14,
    /* A leaf may keep general registers in %f0 to %f7, of which DWARF counts the even ones first. */
    .dwarf = RUNS({0, 0, 17}, {17, S390_F0 + 2, 1}, {18, S390_F0 + 4, 1}, {19, S390_F0 + 6, 1},
                  {20, S390_F0 + 1, 1}, {21, S390_F0 + 3, 1}, {22, S390_F0 + 5, 1}, {23, S390_F0 + 7, 1},
                  {65, S390_PC, 1}),
    .cfa_bias = 160,
    .address_mask = UINT64_MAX,
    .chain = CHAIN_OF_FRAMES,
    .record = {.return_address = 14},
    .trampolines = TRAMPOLINES({CODE("\x0a\x77"), 184, s390x_context},  /* svc sigreturn */
                               {CODE("\x0a\xad"), 344, s390x_context}), /* svc rt_sigreturn */
};

static const struct system_calls system_calls = {11, 354, 90, NO_SYSTEM_CALL, 172, 174, 173, 119};

const struct arch arch_s390x = {
    .name = "s390x",
    .machine_pattern = "s390x",
    .elf_machine = EM_S390,
    .instruction_set = &isa_s390x,
    .word_size = 8,
    .register_names = "R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 FP0 FP1 FP2 FP3 FP4 FP5 FP6 "
                      "FP7 FP8 FP9 FP10 FP11 FP12 FP13 FP14 FP15 MASK PC ",
    .user_registers = LOW_BITS(34),
    .registers = &registers_s390x,
    .stub_alignment = 4,
    .decode_stub = decode_stub,
    .targets = TARGETS({"s390x", "s390x", ORDER_BIG, "s390x-linux-gnu", "s390x", .calls = &system_calls}),
};
