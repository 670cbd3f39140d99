#include "view/export/run_counts.h"

#include "base/sort.h"
#include "image/code.h"

static inline bool part_is_before(const struct function_part *a, const struct function_part *b)
{
    return a->start < b->start;
}

DEFINE_SORT(sort_parts, struct function_part, part_is_before);

/* Sorted. A part is there once for each part of its function that ran. */
static struct function_parts find_parts(const struct binary_counts *counts)
{
    struct function_parts parts = {0};
    uint64_t known_end = 0;
    ARRAY_FOR_EACH (range, &counts->ranges) {
        if (range->from < known_end)
            continue;
        size_t at = parts.count;
        for (image_find_function_parts(counts->image, range->from, &parts); at < parts.count; at++)
            if (parts.items[at].start <= range->from)
                known_end = MAX(known_end, parts.items[at].end);
    }
    sort_parts(parts.items, parts.count);
    return parts;
}

static bool always_leaves(const struct instruction *instruction)
{
    return instruction->kind != INSTRUCTION_PLAIN && instruction->kind != INSTRUCTION_SYSTEM_CALL &&
           instruction->kind != INSTRUCTION_TRAP && !instruction->conditional && !instruction->frameless;
}

/* Decodes one run of code, or passes over one of data, and returns where it stopped. */
static uint64_t decode_run(struct run_counts *list, struct code code, uint64_t offset, uint64_t end)
{
    if (!code.decoder.set)
        return offset + code.bytes.size;
    uint32_t stretch = list->count ? ARRAY_LAST(list).stretch + 1 : 0;
    struct cursor cursor = cursor_over(code.bytes, ORDER_HOST);
    while (offset < end && cursor.remaining) {
        struct instruction instruction;
        if (!instruction_decode(&code.decoder, (struct bytes){cursor.position, cursor.remaining}, offset,
                                &instruction))
            return offset + instruction_alignment(code.decoder.set);
        ARRAY_PUSH(list,
                   (struct counted_instruction){
                       .offset = offset,
                       .stretch = stretch,
                       .length = instruction.length,
                       .runs_next = instruction.delay_slot && (instruction.conditional || !instruction.annul),
                   });
        stretch += always_leaves(&instruction);
        offset += cursor_bytes(&cursor, instruction.length).size;
    }
    return offset;
}

static size_t find_instruction(const struct run_counts *list, uint64_t offset)
{
    const size_t index = PARTITION_POINT(at, list->count, list->items[at].offset < offset);
    return index < list->count && list->items[index].offset == offset ? index : SIZE_MAX;
}

/* Leaves in each `count` its difference from the one before. Hardware now and then drops a branch, and the
 * run that this makes up is left out where it shows: it passes a branch that is always taken. */
static void add_range(struct run_counts *list, const struct counted_pair *range)
{
    const size_t first = find_instruction(list, range->from);
    const size_t last = find_instruction(list, range->to);
    if (first == SIZE_MAX || last == SIZE_MAX || list->items[first].stretch != list->items[last].stretch)
        return;
    const size_t end = last + 1 + list->items[last].runs_next;
    list->items[first].count += range->count;
    if (end < list->count)
        list->items[end].count -= range->count;
}

struct run_counts run_counts_make(const struct binary_counts *counts)
{
    struct run_counts list = {0};
    struct function_parts parts = find_parts(counts);
    uint64_t offset = 0;
    ARRAY_FOR_EACH (part, &parts) {
        offset = MAX(offset, part->start);
        for (struct code code; offset < part->end && image_code_at(counts->image, offset, &code);)
            offset = decode_run(&list, code, offset, part->end);
    }
    ARRAY_FREE(&parts);
    ARRAY_FOR_EACH (range, &counts->ranges)
        add_range(&list, range);
    for (size_t at = 1; at < list.count; at++)
        list.items[at].count += list.items[at - 1].count;
    return list;
}
