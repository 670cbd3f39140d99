/* x86-64 and i386, through Zydis. */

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

const struct instruction_set isa_x86_64 = {
    .decode = decode_x86,
    .address_mask = UINT64_MAX,
    .alignment = 1,
    .longest_call = 7,
    .opcodes = {"i386:x86-64", "i386:x86-64:intel", .is_reentrant = true},
    .may_start_call = may_start_call,
    .is_prefix = is_prefix,
};

const struct instruction_set isa_i386 = {
    .decode = decode_x86,
    .address_mask = UINT32_MAX,
    .alignment = 1,
    .longest_call = 7,
    .opcodes = {"i386", "i386:intel", .is_reentrant = true},
    .may_start_call = may_start_call,
    .is_prefix = is_prefix,
};
