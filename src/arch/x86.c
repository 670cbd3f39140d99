/* x86-64 and i386. Zydis decodes their instructions. */
#include "arch/decoders.h"
#include "library/zydis.h"

enum { LINUX_SYSTEM_CALL_VECTOR = 0x80 };

static bool may_start_call(uint8_t byte)
{
    return byte == 0xe8 || byte == 0xff || byte == 0x9a;
}

/* A far jump or call counts as indirect, because its target depends on a segment. */
static enum instruction_kind kind_without_target(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return INSTRUCTION_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return INSTRUCTION_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return INSTRUCTION_RETURN;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_VMCALL:
    case ZYDIS_MNEMONIC_VMMCALL:
        return INSTRUCTION_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_INT:
        return decoded->raw.imm[0].value.u == LINUX_SYSTEM_CALL_VECTOR ? INSTRUCTION_SYSTEM_CALL
                                                                       : INSTRUCTION_TRAP;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSEXIT:
    case ZYDIS_MNEMONIC_RSM:
        return INSTRUCTION_EXCEPTION_RETURN;
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_INTO:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return INSTRUCTION_TRAP;
    default:
        return INSTRUCTION_PLAIN;
    }
}

static size_t decode_x86(struct decoder *decoder, struct bytes code, uint64_t address,
                         struct instruction *instruction)
{
    const bool is_64_bit = decoder->set->address_mask == UINT64_MAX;
    ZydisDecoder zydis;
    ZydisDecoderInit(&zydis, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisDecoderEnableMode(&zydis, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&zydis, NULL, code.data, code.size, &decoded)))
        return 0;
    if (!decoded.raw.imm[0].is_relative) {
        set_kind(instruction, kind_without_target(&decoded), decoded.mnemonic == ZYDIS_MNEMONIC_INTO);
        return decoded.length;
    }

    const uint64_t distance = decoded.raw.imm[0].value.u;
    uint64_t target = address + decoded.length + distance;
    if (!is_64_bit && decoded.operand_width == 16)
        target &= UINT16_MAX;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_CALL) {
        set_call(instruction, target);
        instruction->frameless = !is_64_bit && !distance; /* call 1f; 1: pop %ebx */
    } else {
        set_jump(instruction, target, decoded.mnemonic != ZYDIS_MNEMONIC_JMP); /* loop and xbegin too */
    }
    return decoded.length;
}

static bool is_prefix(const char *word, size_t length)
{
    static const char prefixes[][9] = {"lock",   "rep",    "repz",   "repnz",    "notrack", "bnd",
                                       "data16", "addr32", "cs",     "ds",       "es",      "fs",
                                       "gs",     "ss",     "addr16", "xacquire", "xrelease"};
    for (size_t at = 0; length < sizeof *prefixes && at < COUNT_OF(prefixes); at++)
        if (prefixes[at][0] == *word && !prefixes[at][length] && memcmp(prefixes[at], word, length) == 0)
            return true;
    return *word == '{' || strncmp(word, "rex", 3) == 0;
}

static const struct instruction_set isa_x86_64 = {
    .decode = decode_x86,
    .address_mask = UINT64_MAX,
    .alignment = 1,
    .longest_call = 7,
    .opcodes = {.machine = "i386:x86-64", .intel_machine = "i386:x86-64:intel", .is_reentrant = true},
    .may_start_call = may_start_call,
    .is_prefix = is_prefix,
};

static const struct instruction_set isa_i386 = {
    .decode = decode_x86,
    .address_mask = UINT32_MAX,
    .alignment = 1,
    .longest_call = 7,
    .opcodes = {.machine = "i386", .intel_machine = "i386:intel", .is_reentrant = true},
    .may_start_call = may_start_call,
    .is_prefix = is_prefix,
};

enum { STUB_ALIGNMENT = 8 };

/* Takes what may come before a stub's jump. mold loads the relocation's index there, with `load_index`. */
static void take_stub_prelude(struct cursor *code, const char *end_branch, const char *load_index)
{
    take_bytes(code, end_branch);
    if (take_bytes(code, load_index))
        cursor_u32(code);
    take_bytes(code, "\xf2"); /* bnd */
}

/* Takes the path for lazy binding that may follow the jump, and returns the size with padding. */
static size_t finish_stub(struct cursor *code, const uint8_t *start)
{
    enum { LAZY_PATH_REST = 9 };
    if (take_bytes(code, "\x68")) /* push $index; jmp header */
        cursor_bytes(code, LAZY_PATH_REST);
    const size_t size = (size_t)(code->position - start);
    return code->overrun ? 0 : size + -size % STUB_ALIGNMENT;
}

static struct stub decode_stub_64(struct cursor code, uint64_t address)
{
    const uint8_t *start = code.position;
    take_stub_prelude(&code, "\xf3\x0f\x1e\xfa", "\x41\xbb");
    if (!take_bytes(&code, "\xff\x25")) /* jmp *slot(%rip) */
        return (struct stub){0};
    const uint64_t displacement = sign_extend(cursor_u32(&code), 32);
    const uint64_t slot = address + (uint64_t)(code.position - start) + displacement;
    return (struct stub){.size = finish_stub(&code, start), .slot = slot};
}

static struct stub decode_stub_32(struct cursor code, uint64_t address)
{
    (void)address;
    const uint8_t *start = code.position;
    take_stub_prelude(&code, "\xf3\x0f\x1e\xfb", "\xb9");
    const bool from_got = take_bytes(&code, "\xff\xa3"); /* jmp *slot(%ebx) */
    if (!from_got && !take_bytes(&code, "\xff\x25"))     /* jmp *slot */
        return (struct stub){0};
    const uint64_t slot = sign_extend(cursor_u32(&code), 32);
    return (struct stub){.size = finish_stub(&code, start), .slot = slot, .from_got = from_got};
}

enum { X86_AX, X86_BX, X86_CX, X86_DX, X86_SI, X86_DI, X86_BP, X86_SP, X86_IP, X86_R8 = 16 };

static const struct register_facts registers_x86_64 = {
    .sampled = LOW_BITS(X86_IP + 1) | LOW_BITS(8) << X86_R8,
    .pc = X86_IP,
    .stack_pointer = X86_SP,
    .frame_pointer = X86_BP,
    .link = NO_REGISTER,
    .dwarf = RUNS({0, X86_AX, 1}, {1, X86_DX, 1}, {2, X86_CX, 1}, {3, X86_BX, 1}, {4, X86_SI, 4},
                  {8, X86_R8, 8}, {16, X86_IP, 1}),
    .address_mask = UINT64_MAX,
    .record = {.frame_pointer = 0, .return_address = 1, .end = 2},
    .trampolines =
        TRAMPOLINES({CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 40, /* mov $15, %rax; syscall */
                     RUNS({0, X86_R8, 8}, {8, X86_DI, 1}, {9, X86_SI, 1}, {10, X86_BP, 1}, {11, X86_BX, 1},
                          {12, X86_DX, 1}, {13, X86_AX, 1}, {14, X86_CX, 1}, {15, X86_SP, 2})}),
};

static const struct register_run i386_context[] = {
    {4, X86_DI, 1},  {5, X86_SI, 1},  {6, X86_BP, 2},
    {8, X86_BX, 1},  {9, X86_DX, 1},  {10, X86_CX, 1},
    {11, X86_AX, 1}, {14, X86_IP, 1}, {0},
};

static const struct register_facts registers_i386 = {
    .sampled = LOW_BITS(X86_IP + 1),
    .pc = X86_IP,
    .stack_pointer = X86_SP,
    .frame_pointer = X86_BP,
    .link = NO_REGISTER,
    .dwarf = RUNS({0, X86_AX, 1}, {1, X86_CX, 2}, {3, X86_BX, 1}, {4, X86_SP, 1}, {5, X86_BP, 1},
                  {6, X86_SI, 2}, {8, X86_IP, 1}),
    .address_mask = UINT32_MAX,
    .record = {.frame_pointer = 0, .return_address = 1, .end = 2},
    .trampolines = TRAMPOLINES({CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 4, i386_context}, /* pop; sigreturn */
                               {CODE("\xb8\x77\0\0\0\xcd\x80"), 0, i386_context},
                               {CODE("\xb8\xad\0\0\0\xcd\x80"), 160, i386_context}), /* rt_sigreturn */
};

static const char register_names[] =
    "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS R8 R9 R10 R11 R12 R13 R14 R15 ";

static const struct system_calls system_calls = {59, 322, 9, NO_SYSTEM_CALL, 157, 13, 15, NO_SYSTEM_CALL};

const struct arch arch_x86_64 = {
    .name = "x86-64",
    .machine_pattern = "@(x86_64|amd64)",
    .elf_machine = EM_X86_64,
    .instruction_set = &isa_x86_64,
    .word_size = 8,
    .narrow = &arch_i386,
    .register_names = register_names,
    .user_registers = 0xff0fff, /* all but DS, ES, FS and GS, which the kernel refuses */
    .registers = &registers_x86_64,
    .stub_alignment = STUB_ALIGNMENT,
    .decode_stub = decode_stub_64,
    .targets =
        TARGETS({"x86_64", "x86_64", ORDER_LITTLE, "x86_64-linux-gnu", "amd64", .calls = &system_calls}),
};

const struct arch arch_i386 = {
    .name = "i386",
    .machine_pattern = "@(i[3-6]86|x86)",
    .elf_machine = EM_386,
    .instruction_set = &isa_i386,
    .word_size = 4,
    .register_names = register_names,
    .user_registers = LOW_BITS(16),
    .registers = &registers_i386,
    .stub_alignment = STUB_ALIGNMENT,
    .decode_stub = decode_stub_32,
};
