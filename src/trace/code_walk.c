#include "trace/code_walk.h"

enum {
    LONGEST_ARM_INSTRUCTION = 4,
    LONGEST_RANGE = 1 << 30, /* in bytes */
};

size_t trace_memory_read(struct trace_memory *memory, uint64_t space, uint64_t address, uint8_t *to,
                         size_t size)
{
    size_t copied = 0;
    while (copied < size) {
        const struct bytes piece = memory->code(memory, space, address + copied);
        if (!piece.size)
            break;
        const size_t taken = MIN(piece.size, size - copied);
        memcpy(to + copied, piece.data, taken);
        copied += taken;
    }
    return copied;
}

/* Decodes an instruction that lies at the end of one piece of memory, and may go on in the next. */
static bool decode_across(struct code_walk *walk, uint64_t address, struct instruction *instruction)
{
    uint8_t joined[LONGEST_ARM_INSTRUCTION];
    const size_t size = trace_memory_read(walk->memory, walk->space, address, joined, sizeof joined);
    walk->ahead = (struct bytes){0};
    return instruction_decode(&walk->decoder, (struct bytes){joined, size}, address, instruction);
}

static bool decode_next(struct code_walk *walk, struct instruction *instruction)
{
    const uint64_t address = code_walk_address(walk);
    if (!walk->ahead.size)
        walk->ahead = walk->memory->code(walk->memory, walk->space, address);
    if (UNLIKELY(walk->ahead.size < LONGEST_ARM_INSTRUCTION))
        return walk->ahead.size && decode_across(walk, address, instruction);
    if (!instruction_decode(&walk->decoder, walk->ahead, address, instruction))
        return false;
    walk->ahead.data += instruction->length;
    walk->ahead.size -= instruction->length;
    return true;
}

bool code_walk_step(struct code_walk *walk)
{
    struct trace_element *range = &walk->range;
    if (range->range.size >= LONGEST_RANGE || !decode_next(walk, &walk->last)) {
        walk->cut_short = true;
        return false;
    }
    range->range.size += walk->last.length;
    range->range.count++;
    range->last_kind = walk->last.kind;
    range->last_length = walk->last.length;
    range->conditional = walk->last.conditional;
    return true;
}

uint64_t trace_range_seek(const struct trace_element *range, struct trace_position *position, uint32_t index,
                          struct trace_memory *memory, uint64_t space)
{
    const struct trace_range *span = &range->range;
    const uint64_t shortest = instruction_alignment(arm_decoder(range->set).set);
    if (index >= span->count) {
        position->offset = span->size;
    } else if (index + 1 == span->count) {
        position->offset = span->size - range->last_length;
    } else if (span->size == span->count * shortest) {
        position->offset = (uint32_t)(index * shortest);
    } else {
        struct code_walk walk;
        code_walk_start(&walk, memory, space, span->start + position->offset, range->set);
        while (position->index + code_walk_count(&walk) < index && code_walk_step(&walk))
            continue;
        position->offset = (uint32_t)(code_walk_address(&walk) - span->start);
    }
    position->index = index;
    return span->start + position->offset;
}
