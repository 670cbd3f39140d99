#include "trace/blocks.h"

#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20,
    BYTES_PER_BLOCK = sizeof(struct block_links) + sizeof(struct trace_element) +
                      sizeof(struct block_ending) + 2 * sizeof(struct block_slot),
    FIRST_CAPACITY = HUGE_PAGE / BYTES_PER_BLOCK,
    MOST_BLOCKS = 1 << 20, /* 64 MB */
};

_Static_assert((FIRST_CAPACITY & (FIRST_CAPACITY - 1)) == 0, "slots are found by a mask");

/* Blocks are visited in no order, so on small pages they cost more in faults and TLB misses than to decode.
 */
static void grow(struct blocks *blocks, uint32_t capacity)
{
    const struct blocks old = *blocks;
    const size_t size = (size_t)capacity * BYTES_PER_BLOCK;
    blocks->links = memory_check(aligned_alloc(HUGE_PAGE, size));
    madvise(blocks->links, size, MADV_HUGEPAGE);
    blocks->ranges = (struct trace_element *)(blocks->links + capacity);
    blocks->endings = (struct block_ending *)(blocks->ranges + capacity);
    blocks->slots = (struct block_slot *)(blocks->endings + capacity);
    blocks->capacity = capacity;
    memset(blocks->slots, 0, 2 * (size_t)capacity * sizeof *blocks->slots);
    if (!old.links)
        return;
    memcpy(blocks->links, old.links, old.count * sizeof *old.links);
    memcpy(blocks->ranges, old.ranges, old.count * sizeof *old.ranges);
    memcpy(blocks->endings, old.endings, old.count * sizeof *old.endings);
    for (const struct block_slot *slot = old.slots; slot < old.slots + 2 * (size_t)old.capacity; slot++)
        if (slot->block)
            *blocks_probe(blocks, old.ranges[slot->block].range.start, slot->tag) = *slot;
    free(old.links);
}

void blocks_init(struct blocks *blocks)
{
    *blocks = (struct blocks){.count = 1};
    grow(blocks, FIRST_CAPACITY);
}

void blocks_deinit(struct blocks *blocks)
{
    free(blocks->links);
    space_table_deinit(&blocks->spaces);
}

bool blocks_are_full(const struct blocks *blocks)
{
    return blocks->count + blocks->spaces.count > MOST_BLOCKS - MOST_BLOCKS / 8;
}

struct block_view blocks_view(struct blocks *blocks, uint64_t space, unsigned rules)
{
    const struct known_space *known = space_table_intern(&blocks->spaces, &space, NULL);
    return (struct block_view){space, rules, (uint32_t)(known - blocks->spaces.items) << RULE_BITS | rules};
}

static bool is_waypoint(const struct instruction *instruction, unsigned rules)
{
    if (instruction->mark == MARK_WAIT)
        return rules & RULE_WAITS_ARE_WAYPOINTS;
    return instruction->mark != MARK_NONE || is_traced_branch(instruction->kind);
}

uint32_t blocks_add(struct blocks *blocks, const struct block_view *view, uint64_t address, enum arm_set set,
                    struct trace_memory *memory)
{
    struct code_walk walk;
    code_walk_start(&walk, memory, view->space, address, set);
    while (code_walk_step(&walk) && !is_waypoint(&walk.last, view->rules))
        continue;
    if (!code_walk_count(&walk))
        return NO_BLOCK;
    if (blocks->count == blocks->capacity)
        grow(blocks, 2 * blocks->capacity);
    const uint32_t block = blocks->count++;
    const uint32_t tag = block_tag(view, address, set);
    blocks->links[block] = (struct block_links){0};
    blocks->ranges[block] = code_walk_range(&walk, true);
    blocks->endings[block] = block_ending_of(&walk);
    *blocks_probe(blocks, address, tag) = (struct block_slot){tag, block};
    return block;
}
