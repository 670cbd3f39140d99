#include "unwind/arm_scan.h"

#include <stdlib.h>

#include "arch/arm.h"
#include "arch/arm_stack.h"
#include "arch/instruction.h"

enum { SP = 13, LR, PC, WORD = 4, MOST_INSTRUCTIONS = 1024, MOST_FORKS = 32, LARGEST_FRAME = 1 << 24 };

/* What a register held at the start of the scan, plus a constant. */
struct position {
    uint8_t base;
    int32_t offset;
};

/* One way through the code. */
struct path {
    uint64_t offset;
    struct decoder decoder;
    struct position pointers[SP + 1]; /* the stack pointer and the frame pointers */
    uint16_t pushed;                  /* on the way, so at the start these were still in their registers */
    uint16_t popped;                  /* from `slots`, where they lay at the start */
    struct position slots[LR + 1];
    bool has_called;
};

struct scan {
    const struct elf_file *file;
    const struct rule *body;
    size_t fork_count;
    struct path forks[MOST_FORKS];
    size_t visit_count;
    uint32_t visits[MOST_INSTRUCTIONS];
};

enum outcome { GOES_ON, DEAD_END, RETURNS };

static bool visit(struct scan *scan, uint64_t offset)
{
    for (size_t at = 0; at < scan->visit_count; at++)
        if (scan->visits[at] == (uint32_t)offset)
            return false;
    if (scan->visit_count == MOST_INSTRUCTIONS)
        return false;
    scan->visits[scan->visit_count++] = (uint32_t)offset;
    return true;
}

static struct position moved(struct position position, int32_t distance)
{
    if (abs(distance) > LARGEST_FRAME || abs(position.offset + distance) > LARGEST_FRAME)
        return (struct position){NO_REGISTER, 0};
    return (struct position){position.base, position.offset + distance};
}

static struct position pointer(const struct path *path, uint8_t number)
{
    return number <= SP ? path->pointers[number] : (struct position){NO_REGISTER, 0};
}

static void pop(struct path *path, unsigned number, struct position slot)
{
    number = MIN(number, LR); /* the pc takes what the link register held */
    if (path->pushed >> number & 1 || (slot.base == SP && slot.offset < 0))
        return;
    path->popped |= (uint16_t)(1U << number);
    path->slots[number] = slot;
}

static void apply(struct path *path, struct stack_effect effect)
{
    if (effect.change < 0)
        path->pushed |= effect.registers & (uint16_t)~path->popped;
    int32_t count = 0;
    for (unsigned number = 0; effect.change > 0 && number <= PC; number++)
        if (effect.registers >> number & 1)
            pop(path, number, moved(path->pointers[SP], WORD * count++));
    path->pointers[effect.to] = moved(pointer(path, effect.from), effect.change);
}

/* At a call the tables hold, and stand in for the rest of the function. */
static enum outcome finish_by_table(struct path *path, const struct rule *body)
{
    path->pointers[SP] = moved(pointer(path, body->base), body->offset);
    for (size_t at = 0; at < body->slot_count; at++)
        pop(path, body->slots[at].number, moved(path->pointers[SP], body->slots[at].offset));
    return RETURNS;
}

static enum outcome follow_instruction(struct scan *scan, struct path *path)
{
    struct bytes code = elf_file_bytes(scan->file, path->offset, WORD);
    struct instruction instruction;
    if (!visit(scan, path->offset) || !instruction_decode(&path->decoder, code, path->offset, &instruction))
        return DEAD_END;
    code.size = instruction.length;
    apply(path, arm_stack_effect(code, path->decoder.set == &isa_t32));
    path->offset += instruction.length;

    switch (instruction.kind) {
    case INSTRUCTION_CALL:
    case INSTRUCTION_INDIRECT_CALL:
        path->has_called = true;
        return scan->body ? finish_by_table(path, scan->body) : GOES_ON;
    case INSTRUCTION_JUMP:
        if (!instruction.conditional) {
            path->offset = instruction.target;
        } else if (scan->fork_count < MOST_FORKS) {
            scan->forks[scan->fork_count] = *path;
            scan->forks[scan->fork_count++].offset = instruction.target;
        }
        return GOES_ON;
    case INSTRUCTION_RETURN:
        return RETURNS;
    case INSTRUCTION_INDIRECT_JUMP: /* a tail call, if the return address has just come back */
        return path->popped >> LR & 1 ? RETURNS : DEAD_END;
    case INSTRUCTION_PLAIN:
    case INSTRUCTION_SYSTEM_CALL:
        return GOES_ON;
    default:
        return DEAD_END;
    }
}

/* After a call that never returns, a path runs on into other code. */
static bool is_sound(const struct path *path, const struct scan *scan)
{
    const struct position top = path->pointers[SP];
    if (top.base == NO_REGISTER || (top.base == SP && top.offset < 0))
        return false;
    for (unsigned number = 0; number <= LR; number++)
        if (path->popped >> number & 1 && path->slots[number].base != top.base)
            return false;
    return scan->body || !path->has_called || (path->popped | path->pushed) >> LR & 1;
}

static const struct rule *rule_of_path(const struct path *path, struct arena *arena)
{
    const struct position top = path->pointers[SP];
    struct rule_draft draft = {
        .rule = {.kind = RULE_LIKELY, .base = top.base, .return_register = LR, .offset = top.offset}};
    for (unsigned number = 0; number <= LR; number++)
        if (path->popped >> number & 1 && number != SP)
            rule_draft_save(&draft, (uint8_t)number, path->slots[number].offset - top.offset);
    return rule_draft_finish(&draft, arena);
}

static struct decoder decoder_at(const struct elf_file *file, uint64_t offset)
{
    return (struct decoder){.set = arm_code_is_thumb(file->bytes, (size_t)offset) ? &isa_t32 : &isa_a32};
}

bool arm_is_in_epilogue(const struct elf_file *file, uint64_t offset)
{
    struct decoder decoder = decoder_at(file, offset);
    const struct bytes code = elf_file_bytes(file, offset, WORD);
    struct instruction instruction;
    if (!instruction_decode(&decoder, code, offset, &instruction))
        return false;
    const struct stack_effect effect =
        arm_stack_effect((struct bytes){code.data, instruction.length}, decoder.set == &isa_t32);
    return effect.to == SP && effect.change > 0;
}

const struct rule *arm_scan(const struct elf_file *file, uint64_t offset, const struct rule *body,
                            struct arena *arena)
{
    struct scan scan = {.file = file, .body = body, .fork_count = 1};
    scan.forks[0].offset = offset;
    scan.forks[0].decoder = decoder_at(file, offset);
    for (unsigned number = 0; number <= SP; number++)
        scan.forks[0].pointers[number].base = (uint8_t)number;
    while (scan.fork_count) {
        struct path path = scan.forks[--scan.fork_count];
        enum outcome outcome;
        do
            outcome = follow_instruction(&scan, &path);
        while (outcome == GOES_ON);
        if (outcome == RETURNS && is_sound(&path, &scan))
            return rule_of_path(&path, arena);
    }
    return body;
}
