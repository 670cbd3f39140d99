#include "profile/tree/call_tree_part.h"

enum { LEAF_SHORTCUT_COUNT = 1 << 14, STACKLESS_BEFORE_SHORTCUTS = 4096 };

/* Leads from a sample with no stack straight to its leaf. */
struct leaf_shortcut {
    const struct image *image;
    const struct symbol *symbol;
    uint32_t thread;
    enum cpu_mode mode;
    uint32_t leaf; /* never 0, which is the root */
};

/* All the addresses of a function are one place, and so are all those of a binary that have no name. */
static uint32_t number_place(struct call_tree_part *part, const struct frame *frame)
{
    const struct place place = {
        .image = frame->location.image,
        .symbol = frame->match.symbol,
        .line = frame->line,
        .mode = (uint8_t)frame->location.mode,
        .inlined = frame->inlined,
    };
    return place_number(&part->places, &place);
}

static inline uint32_t number_frame(struct call_tree_part *part, const struct frame *frame)
{
    ARRAY_EXTEND(&part->frame_places, frame->index + 1);
    uint32_t *known = &part->frame_places.items[frame->index];
    if (UNLIKELY(!*known))
        *known = number_place(part, frame) + 1;
    return *known - 1;
}

static uint32_t number_location(struct call_tree_part *part, const struct location *location)
{
    const struct frame frame = {
        .location = *location,
        .match = location_find_symbol(location),
        .line = part->detail == DETAIL_LINES ? location_find_line(location) : NULL,
    };
    return number_place(part, &frame);
}

static uint32_t number_thread(struct call_tree_part *part, const struct tree_thread *thread)
{
    const struct known_thread *known = known_thread_table_intern(&part->threads, thread, NULL);
    return (uint32_t)(known - part->threads.items);
}

static uint32_t add_stack(struct call_tree_part *part, uint32_t thread, const struct sample *sample)
{
    const size_t depth = MIN(sample->depth, MOST_STEPS - 3);
    part->steps.count = 0;
    ARRAY_RESERVE(&part->steps, depth + 3);
    uint32_t *step = part->steps.items;
    *step++ = thread;
    for (size_t at = depth; at--;)
        *step++ = number_frame(part, sample->stack[at].frame);
    if (!sample_function_is_on_stack(sample))
        *step++ = number_location(part, &sample->location);
    *step++ = STEP_SAMPLED;
    part->steps.count = (size_t)(step - part->steps.items);
    return stack_tree_add(&part->stacks, 0, &part->steps, sum_of_sample(sample));
}

static uint32_t add_stackless(struct call_tree_part *part, uint32_t thread, const struct sample *sample)
{
    if (UNLIKELY(!part->shortcuts))
        part->shortcuts = NEW_ARRAY(struct leaf_shortcut, LEAF_SHORTCUT_COUNT);
    const struct location *location = &sample->location;
    const struct symbol *symbol = location_find_symbol(location).symbol;
    struct leaf_shortcut *shortcut =
        &part->shortcuts[hash_word((uint64_t)thread << 40, (uintptr_t)symbol + (uintptr_t)location->image) %
                         LEAF_SHORTCUT_COUNT];
    if (shortcut->leaf && shortcut->image == location->image && shortcut->symbol == symbol &&
        shortcut->thread == thread && shortcut->mode == location->mode)
        sum_add(&part->stacks.nodes.items[shortcut->leaf].sum, sum_of_sample(sample));
    else
        *shortcut = (struct leaf_shortcut){location->image, symbol, thread, location->mode,
                                           add_stack(part, thread, sample)};
    return shortcut->leaf;
}

uint32_t call_tree_part_add(struct call_tree_part *part, const struct tree_thread *thread,
                            const struct sample *sample)
{
    const uint32_t number = number_thread(part, thread);
    const uint32_t first_step = part->shares_nodes ? 0 : number;
    const bool is_stackless = !sample->depth && part->detail != DETAIL_LINES &&
                              ++part->stackless_count > STACKLESS_BEFORE_SHORTCUTS;
    const uint32_t leaf =
        is_stackless ? add_stackless(part, first_step, sample) : add_stack(part, first_step, sample);
    if (!part->shares_nodes)
        return leaf;
    struct leaf_share *share =
        leaf_share_table_intern(&part->shares, &(uint64_t){(uint64_t)number << 32 | leaf}, NULL);
    sum_add(&share->sum, sum_of_sample(sample));
    return (uint32_t)(share - part->shares.items);
}

struct call_tree_part *call_tree_part_create(enum tree_detail detail, bool shares_nodes)
{
    struct call_tree_part *part = NEW(struct call_tree_part);
    part->detail = detail;
    part->shares_nodes = shares_nodes;
    stack_tree_add_root(&part->stacks);
    return part;
}

void call_tree_part_destroy(struct call_tree_part *part)
{
    known_thread_table_deinit(&part->threads);
    place_table_deinit(&part->places);
    stack_tree_deinit(&part->stacks);
    leaf_share_table_deinit(&part->shares);
    free(part->merged);
    free(part->shortcuts);
    ARRAY_FREE(&part->frame_places);
    ARRAY_FREE(&part->steps);
    free(part);
}
