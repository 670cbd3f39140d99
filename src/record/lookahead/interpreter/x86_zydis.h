/* Zydis's full form of a 64-bit instruction. */
#pragma once

#include "base/macros.h"
#include "library/zydis.h"

struct zydis_instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; /* set up to `decoded.operand_count` */
};

static inline bool zydis_instruction_decode(struct bytes code, struct zydis_instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, code.data, code.size, decoded)) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, decoded, instruction->operands,
                                                   decoded->operand_count));
}

static inline bool is_high_byte(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
}

/* The number of the general register that `name` is a part of, or -1. */
static inline int general_register_number(ZydisRegister name)
{
    if (name < ZYDIS_REGISTER_AL || name > ZYDIS_REGISTER_R15)
        return -1;
    if (name >= ZYDIS_REGISTER_AX)
        return (int)(name - ZYDIS_REGISTER_AX) % 16;
    return (int)(name - (name >= ZYDIS_REGISTER_AH ? ZYDIS_REGISTER_AH : ZYDIS_REGISTER_AL));
}
