/* 64-bit RISC-V with compressed instructions. Only its registers make a jump a call or a return. */
#include "arch/decoders.h"

enum opcode { OPCODE_BRANCH = 0x63, OPCODE_JALR = 0x67, OPCODE_JAL = 0x6f, OPCODE_SYSTEM = 0x73 };

enum { ZERO = 0, RA = 1, T0 = 5 };

static const struct encoding system_encodings[] = {
    {0xffffffff, 0x00000073, INSTRUCTION_SYSTEM_CALL, MARK_NONE},      /* ecall */
    {0xffffffff, 0x00100073, INSTRUCTION_TRAP, MARK_NONE},             /* ebreak */
    {0xffffffff, 0xc0001073, INSTRUCTION_TRAP, MARK_NONE},             /* unimp */
    {0xcfffffff, 0x00200073, INSTRUCTION_EXCEPTION_RETURN, MARK_NONE}, /* uret, sret, mret */
    {0xffffffff, 0x7b200073, INSTRUCTION_EXCEPTION_RETURN, MARK_NONE}, /* dret */
};

static bool is_link(uint32_t number)
{
    return number == RA || number == T0;
}

static enum instruction_kind register_jump_kind(uint32_t destination, uint32_t source)
{
    if (is_link(destination))
        return INSTRUCTION_INDIRECT_CALL;
    return is_link(source) ? INSTRUCTION_RETURN : INSTRUCTION_INDIRECT_JUMP;
}

static uint64_t jal_distance(uint32_t word)
{
    return sign_extend(bits(word, 31, 31) << 20 | bits(word, 19, 12) << 12 | bits(word, 20, 20) << 11 |
                           bits(word, 30, 21) << 1,
                       21);
}

static uint64_t branch_distance(uint32_t word)
{
    return sign_extend(bits(word, 31, 31) << 12 | bits(word, 7, 7) << 11 | bits(word, 30, 25) << 5 |
                           bits(word, 11, 8) << 1,
                       13);
}

static void decode_word(uint32_t word, uint64_t address, struct instruction *instruction)
{
    switch (bits(word, 6, 0)) {
    case OPCODE_BRANCH:
        set_jump(instruction, address + branch_distance(word), true);
        break;
    case OPCODE_JAL:
        instruction->kind = is_link(bits(word, 11, 7)) ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
        instruction->target = address + jal_distance(word);
        break;
    case OPCODE_JALR:
        instruction->kind = register_jump_kind(bits(word, 11, 7), bits(word, 19, 15));
        break;
    case OPCODE_SYSTEM:
        match_encodings(system_encodings, COUNT_OF(system_encodings), word, instruction);
        break;
    default:
        break;
    }
}

static uint64_t compressed_jump_distance(uint32_t half)
{
    return sign_extend(bits(half, 12, 12) << 11 | bits(half, 8, 8) << 10 | bits(half, 10, 9) << 8 |
                           bits(half, 6, 6) << 7 | bits(half, 7, 7) << 6 | bits(half, 2, 2) << 5 |
                           bits(half, 11, 11) << 4 | bits(half, 5, 3) << 1,
                       12);
}

static uint64_t compressed_branch_distance(uint32_t half)
{
    return sign_extend(bits(half, 12, 12) << 8 | bits(half, 6, 5) << 6 | bits(half, 2, 2) << 5 |
                           bits(half, 11, 10) << 3 | bits(half, 4, 3) << 1,
                       9);
}

static void decode_compressed(uint32_t half, uint64_t address, struct instruction *instruction)
{
    if ((half & 0xe003) == 0xa001) /* c.j */
        set_jump(instruction, address + compressed_jump_distance(half), false);
    else if ((half & 0xc003) == 0xc001) /* c.beqz, c.bnez */
        set_jump(instruction, address + compressed_branch_distance(half), true);
    else if (half == 0x9002 || half == 0) /* c.ebreak, c.unimp */
        instruction->kind = INSTRUCTION_TRAP;
    else if ((half & 0xe07f) == 0x8002 && bits(half, 11, 7) != ZERO) /* c.jr, c.jalr */
        instruction->kind = register_jump_kind(bit(half, 12) ? RA : ZERO, bits(half, 11, 7));
}

/* 0 for the encodings that are reserved for more than 64 bits. */
static size_t length_from(uint8_t first)
{
    if (bits(first, 1, 0) != 3)
        return 2;
    if (bits(first, 4, 2) != 7)
        return 4;
    if (!bit(first, 5))
        return 6;
    return bit(first, 6) ? 0 : 8;
}

static size_t decode_riscv(struct decoder *decoder, struct bytes code, uint64_t address,
                           struct instruction *instruction)
{
    (void)decoder;
    const size_t length = code.size ? length_from(code.data[0]) : 0;
    if (length > code.size)
        return 0;
    if (length == 2)
        decode_compressed(load_u16(code.data, ORDER_LITTLE), address, instruction);
    else if (length == 4)
        decode_word(load_u32(code.data, ORDER_LITTLE), address, instruction);
    return length;
}

static const struct instruction_set isa_riscv64 = {
    .decode = decode_riscv,
    .address_mask = UINT64_MAX,
    .alignment = 2,
    .longest_call = 4,
    .opcodes = {.machine = "riscv:rv64",
                .extensions =
                    "$xrv64gcvh_zicbom_zicbop_zicboz_zihintpause_zawrs_zfh_zba_zbb_zbc_zbs_zk_zks_svinval"},
};

static struct stub decode_stub(struct cursor code, uint64_t address)
{
    enum { STUB_SIZE = 16 };
    const uint32_t high = take_instruction(&code, 0xfff, 0xe17);     /* auipc t3, high */
    const uint32_t load = take_instruction(&code, 0xfffff, 0xe3e03); /* ld t3, low(t3) */
    if (!high || !load || !take_exactly(&code, 0xe0367))             /* jalr t1, t3 */
        return (struct stub){0};
    return (struct stub){.size = STUB_SIZE,
                         .slot = address + sign_extend(high & 0xfffff000, 32) + sign_extend(load >> 20, 12)};
}

static const struct register_facts registers_riscv64 = {
    .sampled = LOW_BITS(32),
    .pc = 0,
    .stack_pointer = 2,
    .frame_pointer = 8,
    .link = 1,
    .dwarf = RUNS({1, 1, 31}),
    .address_mask = UINT64_MAX,
    .record = {.frame_pointer = -2, .return_address = -1, .end = 0},
    .kernel_link = LINK_INCLUDED,
    /* li a7, 139; ecall */
    .trampolines = TRAMPOLINES({CODE("\x93\x08\xb0\x08\x73\0\0\0"), 304, RUNS({0, 0, 32})}),
};

const struct arch arch_riscv64 = {
    .name = "riscv64",
    .machine_pattern = "riscv64",
    .elf_machine = EM_RISCV,
    .instruction_set = &isa_riscv64,
    .word_size = 8,
    .register_names = "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 "
                      "s11 t3 t4 t5 t6 ",
    .user_registers = LOW_BITS(32),
    .registers = &registers_riscv64,
    .mapping_symbols = "dx",
    .stub_alignment = 16,
    .decode_stub = decode_stub,
    .targets = TARGETS(
        {"riscv64", "riscv64", ORDER_LITTLE, "riscv64-linux-gnu", "riscv64", .calls = &generic_system_calls}),
};
