/* Zydis, for x86 instructions. */
#pragma once

#include <Zydis/Zydis.h>

#include "library/lazy.h"

#define ZydisDecoderDecodeInstruction LAZY(LIBZYDIS, ZydisDecoderDecodeInstruction)
#define ZydisDecoderDecodeOperands LAZY(LIBZYDIS, ZydisDecoderDecodeOperands)
#define ZydisDecoderEnableMode LAZY(LIBZYDIS, ZydisDecoderEnableMode)
#define ZydisDecoderInit LAZY(LIBZYDIS, ZydisDecoderInit)
#define ZydisEncoderDecodedInstructionToEncoderRequest \
    LAZY(LIBZYDIS, ZydisEncoderDecodedInstructionToEncoderRequest)
#define ZydisEncoderEncodeInstruction LAZY(LIBZYDIS, ZydisEncoderEncodeInstruction)
#define ZydisRegisterClassGetWidth LAZY(LIBZYDIS, ZydisRegisterClassGetWidth)
#define ZydisRegisterEncode LAZY(LIBZYDIS, ZydisRegisterEncode)
#define ZydisRegisterGetClass LAZY(LIBZYDIS, ZydisRegisterGetClass)
#define ZydisRegisterGetId LAZY(LIBZYDIS, ZydisRegisterGetId)
