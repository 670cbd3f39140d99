/* 32-bit and 64-bit POWER, in either byte order. Bit numbers count from the least significant, unlike IBM's.
 */
#include "arch/decoders.h"

enum opcode {
    OPCODE_RESERVED = 0,
    OPCODE_PREFIX = 1,
    OPCODE_TDI = 2,
    OPCODE_TWI = 3,
    OPCODE_BC = 16,
    OPCODE_SC = 17,
    OPCODE_B = 18,
    OPCODE_XL_FORM = 19,
    OPCODE_X_FORM = 31,
};

enum extended_opcode {
    X_TW = 4,
    X_TD = 68,
    XL_BCLR = 16,
    XL_RFID = 18,
    XL_RFMCI = 38,
    XL_RFDI = 39,
    XL_RFI = 50,
    XL_RFCI = 51,
    XL_RFSCV = 82,
    XL_RFEBB = 146,
    XL_HRFID = 274,
    XL_URFID = 306,
    XL_BCCTR = 528,
    XL_BCTAR = 560,
};

static bool links(uint32_t word)
{
    return bit(word, 0);
}

/* Whether the BO field tests the condition register or the count register. */
static bool is_conditional(uint32_t word)
{
    enum { IGNORES_CONDITION = 0x10, IGNORES_COUNT = 0x04, ALWAYS = IGNORES_CONDITION | IGNORES_COUNT };
    return (bits(word, 25, 21) & ALWAYS) != ALWAYS;
}

static void decode_direct(uint32_t word, uint64_t address, unsigned width, bool conditional,
                          struct instruction *instruction)
{
    const bool absolute = bit(word, 1);
    instruction->target = (absolute ? 0 : address) + sign_extend(word & ~3U, width);
    set_kind(instruction, links(word) ? INSTRUCTION_CALL : INSTRUCTION_JUMP, conditional);
    const bool is_bcl_20_31 = bits(word, 31, 16) == 0x429f;
    instruction->frameless = links(word) && (is_bcl_20_31 || instruction->target == address + sizeof word);
}

static void decode_xl_form(uint32_t word, struct instruction *instruction)
{
    switch (bits(word, 10, 1)) {
    case XL_BCLR:
        set_kind(instruction, links(word) ? INSTRUCTION_INDIRECT_CALL : INSTRUCTION_RETURN,
                 is_conditional(word));
        break;
    case XL_BCCTR:
    case XL_BCTAR:
        set_kind(instruction, links(word) ? INSTRUCTION_INDIRECT_CALL : INSTRUCTION_INDIRECT_JUMP,
                 is_conditional(word));
        break;
    case XL_RFID:
    case XL_RFMCI:
    case XL_RFDI:
    case XL_RFI:
    case XL_RFCI:
    case XL_RFSCV:
    case XL_RFEBB:
    case XL_HRFID:
    case XL_URFID:
        instruction->kind = INSTRUCTION_EXCEPTION_RETURN;
        break;
    default:
        break;
    }
}

/* The TO field has a bit for each of <, >, =, unsigned < and unsigned >. */
static void decode_trap(uint32_t word, struct instruction *instruction)
{
    enum { ANY_SIGNED = 0x1c, ANY_UNSIGNED = 0x07 };
    const uint32_t outcomes = bits(word, 25, 21);
    if (outcomes)
        set_kind(instruction, INSTRUCTION_TRAP,
                 (outcomes & ANY_SIGNED) != ANY_SIGNED && (outcomes & ANY_UNSIGNED) != ANY_UNSIGNED);
}

static size_t decode_power(struct decoder *decoder, struct bytes code, uint64_t address,
                           struct instruction *instruction)
{
    if (code.size < sizeof(uint32_t))
        return 0;
    const uint32_t word = load_u32(code.data, decoder->order);
    switch (bits(word, 31, 26)) {
    case OPCODE_PREFIX: /* no branch has one */
        return code.size < 2 * sizeof word ? 0 : 2 * sizeof word;
    case OPCODE_B:
        decode_direct(word, address, 26, false, instruction);
        break;
    case OPCODE_BC:
        decode_direct(word, address, 16, is_conditional(word), instruction);
        break;
    case OPCODE_XL_FORM:
        decode_xl_form(word, instruction);
        break;
    case OPCODE_SC:
        instruction->kind = INSTRUCTION_SYSTEM_CALL;
        break;
    case OPCODE_TDI:
    case OPCODE_TWI:
        decode_trap(word, instruction);
        break;
    case OPCODE_X_FORM:
        if (bits(word, 10, 1) == X_TW || bits(word, 10, 1) == X_TD)
            decode_trap(word, instruction);
        break;
    case OPCODE_RESERVED:
        instruction->kind = word ? INSTRUCTION_PLAIN : INSTRUCTION_TRAP;
        break;
    default:
        break;
    }
    return sizeof word;
}

static const struct instruction_set isa_power32 = {
    .decode = decode_power,
    .address_mask = UINT32_MAX,
    .alignment = 4,
    .longest_call = 4,
    .opcodes = {.machine = "powerpc:common"},
    .order = CODE_LIKE_DATA,
};

static const struct instruction_set isa_power64 = {
    .decode = decode_power,
    .address_mask = UINT64_MAX,
    .alignment = 4,
    .longest_call = 4,
    .opcodes = {.machine = "powerpc:common64"},
    .order = CODE_LIKE_DATA,
};

static const uint32_t without_immediate = 0xffff0000;
static const uint32_t bctr = 0x4e800420;

static uint64_t high_and_low(uint32_t high, uint32_t low)
{
    return (sign_extend(high, 16) << 16) + sign_extend(low, 16);
}

/* Only stubs with absolute addresses. The others count from r30, whose value depends on the caller. */
static struct stub decode_stub_32(struct cursor code, uint64_t address)
{
    (void)address;
    const uint8_t *start = code.position;
    const uint32_t high = take_instruction(&code, without_immediate, 0x3d600000); /* lis r11, high */
    const uint32_t load = take_instruction(&code, without_immediate, 0x816b0000); /* lwz r11, low(r11) */
    if (!high || !load || !take_exactly(&code, 0x7d6903a6) || !take_exactly(&code, bctr)) /* mtctr r11 */
        return (struct stub){0};
    return (struct stub){.size = (size_t)(code.position - start), .slot = high_and_low(high, load)};
}

/* Takes the load of the target into r12, relative to the TOC pointer or, from POWER10 on, to the pc. */
static bool take_target_load(struct cursor *code, uint64_t address, struct stub *stub)
{
    const uint32_t prefix = take_instruction(code, 0xfffc0000, 0x04100000);
    if (prefix) {
        const uint32_t load = take_instruction(code, without_immediate, 0xe5800000); /* pld r12, slot@pcrel */
        stub->slot = address + sign_extend((uint64_t)prefix << 16 | (load & 0xffff), 34);
        return load != 0;
    }
    uint32_t high = take_instruction(code, without_immediate, 0x3d820000); /* addis r12, r2, high */
    if (!high)
        high = take_instruction(code, without_immediate, 0x3d620000); /* addis r11, r2, high */
    const uint32_t base = high ? high >> 21 & 31 : 2;
    const uint32_t load = take_instruction(code, 0xffff0003, 0xe9800000 | base << 16); /* ld r12, low(base) */
    stub->slot = high_and_low(high, load);
    stub->from_got = true;
    return load != 0;
}

/* Takes the jump to r12. ELFv1 loads the rest of the function's descriptor on the way. */
static bool take_jump(struct cursor *code)
{
    take_instruction(code, 0xfc000000, 0x38000000); /* addi base, base, low */
    if (!take_exactly(code, 0x7d8903a6))            /* mtctr r12 */
        return false;
    if (take_instruction(code, 0xfc1fffff, 0x7c026278) || take_instruction(code, 0xfc1fffff, 0x7c0b6278))
        cursor_u32(code);                                  /* xor and add, which order the loads */
    while (take_instruction(code, 0xfc000003, 0xe8000000)) /* ld */
        continue;
    if (take_exactly(code, 0x28220000)) /* cmpldi r2, 0; bnectr+; b lazy_binding */
        return take_exactly(code, 0x4ce20420) && take_instruction(code, 0xfc000003, 0x48000000);
    return take_exactly(code, bctr);
}

static struct stub decode_stub_64(struct cursor code, uint64_t address)
{
    const uint8_t *start = code.position;
    if (!take_exactly(&code, 0xf8410018)) /* std r2, 24(r1) */
        take_exactly(&code, 0xf8410028);  /* std r2, 40(r1) */
    struct stub stub = {0};
    if (take_target_load(&code, address + (uint64_t)(code.position - start), &stub) && take_jump(&code))
        stub.size = (size_t)(code.position - start);
    return stub;
}

enum { POWER_NIP = 32, POWER_CTR = 35, POWER_LINK = 36 };

/* The vdso's signal frames keep the pc in column 67. */
static const struct register_run power_registers[] = {
    {0, 0, 32}, {65, POWER_LINK, 1}, {66, POWER_CTR, 1}, {67, POWER_NIP, 1}, {0}};

#define POWER_REGISTER_FACTS                                                                            \
    .sampled = LOW_BITS(POWER_NIP + 1) | LOW_BITS(2) << POWER_CTR, .pc = POWER_NIP, .stack_pointer = 1, \
    .frame_pointer = 1, .link = POWER_LINK, .dwarf = power_registers, .chain = CHAIN_OF_FRAMES,         \
    .chain_is_required = true, .kernel_link = LINK_INCLUDED

static const struct register_facts registers_ppc = {
    POWER_REGISTER_FACTS,
    .address_mask = UINT32_MAX,
    .record = {.return_address = 1},
};

static const struct register_facts registers_ppc64 = {
    POWER_REGISTER_FACTS,
    .address_mask = UINT64_MAX,
    .record = {.return_address = 2},
    .saves_below_stack = true,
};

static const char register_names[] =
    "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 r20 r21 r22 "
    "r23 r24 r25 r26 r27 r28 r29 r30 r31 nip msr orig_r3 ctr link xer ccr softe trap dar "
    "dsisr sier mmcra mmcr0 mmcr1 mmcr2 mmcr3 sier2 sier3 pmc1 pmc2 pmc3 pmc4 pmc5 pmc6 "
    "sdar siar ";

static const struct system_calls system_calls = {11, 362, 90, 192, 171, 173, 172, 119};

const struct arch arch_ppc = {
    .name = "ppc",
    .machine_pattern = "@(ppc|ppcle|powerpc)",
    .elf_machine = EM_PPC,
    .instruction_set = &isa_power32,
    .word_size = 4,
    .register_names = register_names,
    .user_registers = LOW_BITS(43),
    .registers = &registers_ppc,
    .stub_alignment = 4,
    .stubs_in_text = true,
    .decode_stub = decode_stub_32,
    .targets = TARGETS(
        {"ppc", "ppc", ORDER_BIG, "powerpc-linux-gnu", "powerpc", &system_calls, .native_on = "ppc64"}),
};

const struct arch arch_ppc64 = {
    .name = "ppc64",
    .machine_pattern = "@(ppc64|powerpc64)*",
    .elf_machine = EM_PPC64,
    .instruction_set = &isa_power64,
    .word_size = 8,
    .narrow = &arch_ppc,
    .register_names = register_names,
    .user_registers = LOW_BITS(43),
    .registers = &registers_ppc64,
    .function_descriptors = true,
    .got_bias = 0x8000,
    .stub_alignment = 4,
    .stubs_in_text = true,
    .decode_stub = decode_stub_64,
    .targets = TARGETS(
        {"ppc64", "ppc64", ORDER_BIG, "powerpc64-linux-gnu", "ppc64", &system_calls,
         .calls_descriptors = true},
        {"ppc64le", "ppc64le", ORDER_LITTLE, "powerpc64le-linux-gnu", "ppc64el", .calls = &system_calls}),
};
