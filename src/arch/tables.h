/* What the architectures' files share. Only this folder includes this. */
#pragma once

#include <elf.h>

#include "arch/arch.h"

/* For the tables. Registers' numbers come from <asm/perf_regs.h>, the kernel's signal frame and the ABI's
 * DWARF. */
/* clang-format off */
#define CODE(string) {(const uint8_t *)(string), sizeof(string) - 1}
#define RUNS(...) ((const struct register_run[]){__VA_ARGS__, {0}})
#define TRAMPOLINES(...) ((const struct trampoline[]){__VA_ARGS__, {.layout = NULL}})
#define TARGETS(...) ((const struct qemu_target[]){__VA_ARGS__, {0}})
#define LOW_BITS(count) (((uint64_t)1 << (count)) - 1)
/* clang-format on */

/* The numbers of <asm-generic/unistd.h>, which the kernel's newer 64-bit ports all use. */
extern const struct system_calls generic_system_calls;

/* The low `count` bits of `value`, as a two's complement number. */
static inline uint64_t sign_extend(uint64_t value, unsigned count)
{
    const uint64_t sign = (uint64_t)1 << (count - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static inline uint32_t rotate_right(uint32_t value, uint32_t count)
{
    return value >> count | value << (-count % 32);
}

/* The constant in an A32 data-processing instruction. */
static inline uint32_t a32_immediate(uint32_t instruction)
{
    return rotate_right(instruction & 0xff, (instruction >> 8 & 15) * 2);
}

/* Takes the next 32-bit instruction if its bits under `mask` equal `pattern`, and returns it; or else 0. */
static inline uint32_t take_instruction(struct cursor *code, uint32_t mask, uint32_t pattern)
{
    struct cursor after = *code;
    const uint32_t instruction = cursor_u32(&after);
    if (after.overrun || (instruction & mask) != pattern)
        return 0;
    *code = after;
    return instruction;
}

static inline bool take_exactly(struct cursor *code, uint32_t instruction)
{
    return take_instruction(code, UINT32_MAX, instruction) != 0;
}

/* Takes the bytes of a string, if they come next. */
static inline bool take_bytes(struct cursor *code, const char *bytes)
{
    const size_t size = strlen(bytes);
    return code->remaining >= size && memcmp(code->position, bytes, size) == 0 &&
           cursor_bytes(code, size).size;
}
