/* 64-bit Arm. */
#include "arch/arm.h"
#include "arch/decoders.h"

enum { CONDITION_ALWAYS = 14 }; /* and so is 15 */

static const struct encoding without_target[] = {
    {0xfeff0000, 0xd61f0000, INSTRUCTION_INDIRECT_JUMP, MARK_NONE},    /* br, braa, brabz... */
    {0xfeff0000, 0xd63f0000, INSTRUCTION_INDIRECT_CALL, MARK_NONE},    /* blr, blraa, blrabz... */
    {0xffff0000, 0xd65f0000, INSTRUCTION_RETURN, MARK_NONE},           /* ret, retaa, retab */
    {0xffdf0000, 0xd69f0000, INSTRUCTION_EXCEPTION_RETURN, MARK_NONE}, /* eret, eretaa, eretab, drps */
    {0xffe0001f, 0xd4000001, INSTRUCTION_SYSTEM_CALL, MARK_NONE},      /* svc */
    {0xffe0001e, 0xd4000002, INSTRUCTION_SYSTEM_CALL, MARK_NONE},      /* hvc, smc */
    {0xffe0001f, 0xd4200000, INSTRUCTION_TRAP, MARK_NONE},             /* brk */
    {0xffe0001f, 0xd4400000, INSTRUCTION_TRAP, MARK_NONE},             /* hlt */
    {0xfffff0ff, 0xd50330df, INSTRUCTION_PLAIN, MARK_BARRIER},         /* isb */
    {0xffffffdf, 0xd503205f, INSTRUCTION_PLAIN, MARK_WAIT},            /* wfe, wfi */
    {0xffffffc0, 0xd5031000, INSTRUCTION_PLAIN, MARK_WAIT},            /* wfet, wfit */
    {0xffffffe0, 0xd5233060, INSTRUCTION_PLAIN, MARK_TRANSACTION},     /* tstart */
    {0xffc0001f, 0x5500001f, INSTRUCTION_RETURN, MARK_NONE},           /* retaasppc, retabsppc */
    {0xfffffbff, 0xd6ff03e0, INSTRUCTION_INDIRECT_JUMP, MARK_NONE},    /* texit */
};

/* The target of a branch whose distance in words lies in bits `high` to `low`. */
static uint64_t target_of(uint32_t word, uint64_t address, unsigned high, unsigned low)
{
    return address + 4 * sign_extend(bits(word, high, low), high - low + 1);
}

static void decode_a64_word(uint32_t word, uint64_t address, struct instruction *instruction)
{
    if (bits(word, 28, 26) != 5) { /* outside the group of branch, exception and system instructions */
        if (UNLIKELY(!bits(word, 31, 16))) /* udf */
            instruction->kind = INSTRUCTION_TRAP;
        return;
    }
    if (bits(word, 31, 26) == 0x05) /* b */
        set_jump(instruction, target_of(word, address, 25, 0), false);
    else if (bits(word, 31, 26) == 0x25) /* bl */
        set_call(instruction, target_of(word, address, 25, 0));
    else if (bits(word, 31, 24) == 0x54) /* b.cond, bc.cond */
        set_jump(instruction, target_of(word, address, 23, 5), bits(word, 3, 0) < CONDITION_ALWAYS);
    else if (bits(word, 30, 25) == 0x1a) /* cbz, cbnz */
        set_jump(instruction, target_of(word, address, 23, 5), true);
    else if (bits(word, 30, 25) == 0x1b) /* tbz, tbnz */
        set_jump(instruction, target_of(word, address, 18, 5), true);
    else if (bits(word, 30, 25) == 0x3a) /* cbgt and the other compare-and-branch forms of Armv9.6 */
        set_jump(instruction, target_of(word, address, 13, 5), true);
    else
        match_encodings(without_target, COUNT_OF(without_target), word, instruction);
}

static size_t decode_a64(struct decoder *decoder, struct bytes code, uint64_t address,
                         struct instruction *instruction)
{
    (void)decoder;
    if (code.size < sizeof(uint32_t))
        return 0;
    decode_a64_word(load_u32(code.data, ORDER_LITTLE), address, instruction);
    return sizeof(uint32_t);
}

const struct instruction_set isa_a64 = {
    .decode = decode_a64,
    .address_mask = UINT64_MAX,
    .alignment = 4,
    .longest_call = 4,
    .opcodes = {.machine = "aarch64"},
};

enum { PAGE_BITS = 12 };

static struct stub decode_stub(struct cursor code, uint64_t address)
{
    const uint8_t *start = code.position;
    code.order = ORDER_LITTLE;
    if (take_exactly(&code, 0xd503245f)) /* bti c */
        address += sizeof(uint32_t);
    const uint32_t page = take_instruction(&code, 0x9f00001f, 0x90000010); /* adrp x16, page */
    const uint32_t load = take_instruction(&code, 0xffc003ff, 0xf9400211); /* ldr x17, [x16, #offset] */
    take_instruction(&code, 0xffc003ff, 0x91000210);                       /* add x16, x16, #offset */
    take_exactly(&code, 0xd503219f);                                       /* autia1716 */
    if (!page || !load || !take_exactly(&code, 0xd61f0220))                /* br x17 */
        return (struct stub){0};
    while (take_exactly(&code, 0xd503201f)) /* nop */
        continue;

    const uint64_t pages = sign_extend((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
    const uint64_t slot =
        (((address >> PAGE_BITS) + pages) << PAGE_BITS) + (load >> 10 & 0xfff) * sizeof(uint64_t);
    return (struct stub){.size = (size_t)(code.position - start), .slot = slot};
}

static const struct register_run arm64_registers[] = {{0, 0, 33}, {0}};

static const struct register_facts registers_arm64 = {
    .sampled = LOW_BITS(33),
    .pc = 32,
    .stack_pointer = 31,
    .frame_pointer = 29,
    .link = 30,
    .dwarf = arm64_registers,
    .address_mask = LOW_BITS(48),
    .short_address_mask = LOW_BITS(39),
    .record = {.frame_pointer = 0, .return_address = 1, .floats = true},
    .kernel_link = LINK_OMITTED,
    /* mov x8, #139; svc 0 */
    .trampolines = TRAMPOLINES({CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), 312, arm64_registers}),
};

const struct arch arch_arm64 = {
    .name = "arm64",
    .machine_pattern = "@(aarch64|arm64)*",
    .elf_machine = EM_AARCH64,
    .instruction_set = &isa_a64,
    .word_size = 8,
    .narrow = &arch_arm,
    .register_names = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 "
                      "x23 x24 x25 x26 x27 x28 x29 lr sp pc - - - - - - - - - - - - - vg ",
    .user_registers = LOW_BITS(33),
    .registers = &registers_arm64,
    .mapping_symbols = "dx",
    .stub_alignment = 4,
    .decode_stub = decode_stub,
    .targets = TARGETS(
        {"aarch64", "aarch64", ORDER_LITTLE, "aarch64-linux-gnu", "arm64", .calls = &generic_system_calls}),
};
