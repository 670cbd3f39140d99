/* 32-bit and 64-bit SPARC. 32-bit programs for Linux use V9's instructions too, so both are read as V9. */
#include "arch/decoders.h"

enum format { FORMAT_BRANCH, FORMAT_CALL, FORMAT_ARITHMETIC };

enum op2 { ILLTRAP, BPCC, BICC, BPR, SETHI, FBPFCC, FBFCC, CBCCC };
enum op3 {
    OR = 0x02,
    FLUSHW = 0x2b,
    JMPL = 0x38,
    RETURN = 0x39,
    TCC = 0x3a,
    SAVE = 0x3c,
    RESTORE = 0x3d,
    DONE_OR_RETRY = 0x3e
};

enum { G0 = 0, O7 = 15, I7 = 31 };
enum { CONDITION_NEVER = 0, CONDITION_ALWAYS = 8 };
enum { WORD = 4, PAST_DELAY_SLOT = 8 };

static void decode_on_condition(uint32_t word, uint64_t target, struct instruction *instruction)
{
    const uint32_t condition = bits(word, 28, 25);
    instruction->annul = bit(word, 29);
    if (condition == CONDITION_NEVER)
        return;
    set_jump(instruction, target, condition != CONDITION_ALWAYS);
    instruction->delay_slot = true;
}

static void decode_on_register(uint32_t word, uint64_t address, struct instruction *instruction)
{
    if (bit(word, 28)) { /* cwbe and the other compare-and-branch forms, which have no delay slot */
        set_jump(instruction, address + WORD * sign_extend(bits(word, 20, 19) << 8 | bits(word, 12, 5), 10),
                 true);
        return;
    }
    set_jump(instruction, address + WORD * sign_extend(bits(word, 21, 20) << 14 | bits(word, 13, 0), 16),
             true);
    instruction->delay_slot = true;
    instruction->annul = bit(word, 29);
}

static void decode_branch(uint32_t word, uint64_t address, struct instruction *instruction)
{
    switch ((enum op2)bits(word, 24, 22)) {
    case ILLTRAP:
        instruction->kind = INSTRUCTION_TRAP;
        break;
    case BICC:
    case FBFCC:
    case CBCCC:
        decode_on_condition(word, address + WORD * sign_extend(word, 22), instruction);
        break;
    case BPCC:
    case FBPFCC:
        decode_on_condition(word, address + WORD * sign_extend(word, 19), instruction);
        break;
    case BPR:
        decode_on_register(word, address, instruction);
        break;
    case SETHI:
        break;
    }
}

static enum instruction_kind jump_and_link_kind(uint32_t word)
{
    if (bits(word, 29, 25) == O7)
        return INSTRUCTION_INDIRECT_CALL;
    /* A 32-bit function that returns a struct skips one more word, which holds the struct's size. */
    const uint32_t base = bits(word, 18, 14);
    const uint32_t distance = bit(word, 13) ? bits(word, 12, 0) : 0;
    const bool returns =
        (base == O7 || base == I7) && (distance == PAST_DELAY_SLOT || distance == PAST_DELAY_SLOT + WORD);
    return returns ? INSTRUCTION_RETURN : INSTRUCTION_INDIRECT_JUMP;
}

static void decode_trap(uint32_t word, struct instruction *instruction)
{
    enum { LINUX_32 = 0x10, LINUX_64 = 0x6d };
    const uint32_t condition = bits(word, 28, 25);
    const uint32_t number = bit(word, 13) && bits(word, 18, 14) == G0 ? bits(word, 7, 0) : 0;
    if (condition != CONDITION_NEVER)
        set_kind(instruction,
                 number == LINUX_32 || number == LINUX_64 ? INSTRUCTION_SYSTEM_CALL : INSTRUCTION_TRAP,
                 condition != CONDITION_ALWAYS);
}

static void decode_arithmetic(uint32_t word, struct instruction *instruction)
{
    switch (bits(word, 24, 19)) {
    case JMPL:
        instruction->kind = jump_and_link_kind(word);
        instruction->delay_slot = true;
        break;
    case RETURN:
        instruction->kind = INSTRUCTION_RETURN;
        instruction->delay_slot = true;
        break;
    case TCC:
        decode_trap(word, instruction);
        break;
    case DONE_OR_RETRY:
        instruction->kind = INSTRUCTION_EXCEPTION_RETURN;
        break;
    default:
        break;
    }
}

/* A tail call's delay slot puts the caller's own return address back, by `restore` or `mov %g1, %o7`. */
static bool drops_link(uint32_t slot)
{
    const uint32_t operation = bits(slot, 24, 19);
    return bits(slot, 31, 30) == FORMAT_ARITHMETIC &&
           (operation == RESTORE || (operation == OR && bits(slot, 29, 25) == O7));
}

static size_t decode_sparc(struct decoder *decoder, struct bytes code, uint64_t address,
                           struct instruction *instruction)
{
    (void)decoder;
    if (code.size < WORD)
        return 0;
    const uint32_t word = load_u32(code.data, ORDER_BIG);
    switch (bits(word, 31, 30)) {
    case FORMAT_BRANCH:
        decode_branch(word, address, instruction);
        break;
    case FORMAT_CALL:
        set_call(instruction, address + WORD * sign_extend(word, 30));
        instruction->delay_slot = true;
        instruction->frameless = instruction->target == address + PAST_DELAY_SLOT;
        break;
    case FORMAT_ARITHMETIC:
        decode_arithmetic(word, instruction);
        break;
    default:
        break;
    }
    if (instruction_is_call(instruction) && code.size >= PAST_DELAY_SLOT)
        instruction->frameless |= drops_link(load_u32(code.data + WORD, ORDER_BIG));
    return WORD;
}

static bool turns_window(struct bytes code)
{
    const uint32_t word = code.size < WORD ? 0 : load_u32(code.data, ORDER_BIG);
    const uint32_t operation = bits(word, 24, 19);
    return bits(word, 31, 30) == FORMAT_ARITHMETIC &&
           (operation == FLUSHW || operation == RETURN || operation == SAVE || operation == RESTORE);
}

static const struct instruction_set isa_sparc32 = {
    .decode = decode_sparc,
    .address_mask = UINT32_MAX,
    .alignment = 4,
    .longest_call = 8,
    .opcodes = {.machine = "sparc:v8plusm8"},
    .order = CODE_BIG,
    .has_delay_slots = true,
    .turns_window = turns_window,
};

static const struct instruction_set isa_sparc64 = {
    .decode = decode_sparc,
    .address_mask = UINT64_MAX,
    .alignment = 4,
    .longest_call = 8,
    .opcodes = {.machine = "sparc:v9m8"},
    .order = CODE_BIG,
    .has_delay_slots = true,
    .turns_window = turns_window,
};

/* The dynamic linker rewrites the stub itself, so that is what the relocation names. */
static struct stub decode_stub(struct cursor code, uint64_t address)
{
    const uint8_t *start = code.position;
    if (!take_instruction(&code, 0xffc00000, 0x03000000) || /* sethi offset, %g1 */
        !take_instruction(&code, 0xff000000, 0x30000000))   /* ba,a header */
        return (struct stub){0};
    while (take_exactly(&code, 0x01000000)) /* nop */
        continue;
    return (struct stub){.size = (size_t)(code.position - start), .slot = address};
}

/* Linux samples no registers on SPARC, so these numbers are Bough's own: %g, %o, %l and %i, then the pc. */
enum { SPARC_SP = 14, SPARC_O7, SPARC_L0, SPARC_FP = 30, SPARC_I7, SPARC_PC, SPARC_BIAS = 2047 };

static const struct register_facts registers_sparc64 = {
    .sampled = LOW_BITS(SPARC_PC + 1),
    .pc = SPARC_PC,
    .stack_pointer = SPARC_SP,
    .frame_pointer = SPARC_FP,
    .link = SPARC_O7,
    .dwarf = RUNS({0, 0, 32}),
    .stack_bias = SPARC_BIAS,
    .cfa_bias = SPARC_BIAS,
    .return_offset = 8,
    .address_mask = UINT64_MAX,
    .chain = CHAIN_OF_WINDOWS,
    .chain_is_required = true,
    .window = {0, SPARC_L0, 16},
    .window_link = SPARC_I7,
    .window_return = {0xc1f80000, 0x81c80000},
    /* mov 101, %g1; ta 0x6d */
    .trampolines = TRAMPOLINES(
        {CODE("\x82\x10\x20\x65\x91\xd0\x20\x6d"), SPARC_BIAS + 320, RUNS({0, 0, 16}, {17, SPARC_PC, 1})}),
};

static const struct system_calls system_calls = {59, 350, 71, 56, 147, 102, 101, 216};

const struct arch arch_sparc = {
    .name = "sparc",
    .machine_pattern = "sparc",
    .elf_machine = EM_SPARC,
    .other_elf_machine = EM_SPARC32PLUS,
    .instruction_set = &isa_sparc32,
    .word_size = 4,
    .stub_alignment = 4,
    .decode_stub = decode_stub,
    .targets = TARGETS({"sparc32plus", "sparc", ORDER_BIG, "sparc64-linux-gnu", "sparc64", &system_calls,
                        .native_on = "sparc64", .lib32_name = "sparc-"}),
};

const struct arch arch_sparc64 = {
    .name = "sparc64",
    .machine_pattern = "sparc64",
    .elf_machine = EM_SPARCV9,
    .instruction_set = &isa_sparc64,
    .word_size = 8,
    .narrow = &arch_sparc,
    .registers = &registers_sparc64,
    .stub_alignment = 4,
    .decode_stub = decode_stub,
    .targets =
        TARGETS({"sparc64", "sparc64", ORDER_BIG, "sparc64-linux-gnu", "sparc64", .calls = &system_calls}),
};
