/* 32-bit Arm: A32 and Thumb, whose decoders are in decode_arm.c. */
#include "arch/arm.h"
#include "arch/tables.h"

enum { PC_AHEAD = 8 }; /* an A32 instruction reads the pc as its own address plus this */

/* add ip, pc, #a; add ip, ip, #b; ...; ldr pc, [ip, #c]! */
static bool take_adding_stub(struct cursor *code, uint64_t *distance)
{
    uint32_t add = take_instruction(code, 0xfffff000, 0xe28fc000);
    if (!add)
        return false;
    for (*distance = PC_AHEAD; add; add = take_instruction(code, 0xfffff000, 0xe28cc000))
        *distance += a32_immediate(add);
    const uint32_t load = take_instruction(code, 0xfffff000, 0xe5bcf000);
    *distance += load & 0xfff;
    take_exactly(code, 0xd4d4d4d4); /* lld's padding */
    return load != 0;
}

/* ldr ip, 1f; add ip, ip, pc; ldr pc, [ip]; 1: .word distance */
static bool take_loading_stub(struct cursor *code, uint64_t *distance)
{
    if (!take_exactly(code, 0xe59fc004) || !take_exactly(code, 0xe08cc00f) || !take_exactly(code, 0xe59cf000))
        return false;
    *distance = sizeof(uint32_t) + PC_AHEAD + cursor_u32(code);
    return !code->overrun;
}

static struct stub decode_stub(struct cursor code, uint64_t address)
{
    const uint8_t *start = code.position;
    code.order = ORDER_LITTLE;
    if (take_instruction(&code, 0xffff, 0x4778)) /* bx pc: the way in from Thumb */
        address += sizeof(uint32_t);
    uint64_t distance;
    if (!take_adding_stub(&code, &distance) && !take_loading_stub(&code, &distance))
        return (struct stub){0};
    return (struct stub){.size = (size_t)(code.position - start), .slot = address + distance};
}

static const struct register_run arm_registers[] = {{0, 0, 16}, {0}};

static const struct register_facts registers_arm = {
    .sampled = LOW_BITS(16),
    .pc = 15,
    .stack_pointer = 13,
    .frame_pointer = 11,
    .link = 14,
    .dwarf = arm_registers,
    .address_mask = UINT32_MAX - 1,
    .record = {.frame_pointer = 0, .return_address = 1, .floats = true},
    /* mov r7, #number; svc 0: sigreturn and rt_sigreturn, in A32 and in wide and narrow Thumb. */
    .trampolines = TRAMPOLINES(
        {CODE("\x77\x70\xa0\xe3\0\0\0\xef"), 32, arm_registers},
        {CODE("\x4f\xf0\x77\x07\0\xdf"), 32, arm_registers}, {CODE("\x77\x27\0\xdf"), 32, arm_registers},
        {CODE("\xad\x70\xa0\xe3\0\0\0\xef"), 160, arm_registers},
        {CODE("\x4f\xf0\xad\x07\0\xdf"), 160, arm_registers}, {CODE("\xad\x27\0\xdf"), 160, arm_registers}),
    .exception_index = true,
    .thread_exit = {CODE("\x01\x70\xa0\xe3\0\0\0\xef"), CODE("\x4f\xf0\x01\x07\0\xdf")},
};

static const struct system_calls system_calls = {11, 387, NO_SYSTEM_CALL, 192, 172, 174, 173, 119};

const struct arch arch_arm = {
    .name = "arm",
    .machine_pattern = "arm!(64*)",
    .elf_machine = EM_ARM,
    .instruction_set = &isa_a32,
    .word_size = 4,
    .register_names = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 fp ip sp lr pc ",
    .user_registers = LOW_BITS(16),
    .registers = &registers_arm,
    .mapping_symbols = "adt",
    .thumb_bit = true,
    .stub_alignment = 4,
    .decode_stub = decode_stub,
    .targets =
        TARGETS({"arm", "armv7l", ORDER_LITTLE, "arm-linux-gnueabihf", "armhf", .calls = &system_calls}),
};
