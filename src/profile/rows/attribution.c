#include "profile/rows/attribution.h"

enum { PREFETCH_LEAD = 8 };

/* The state of a walk for the places that share a row. */
struct slot {
    uint32_t walk; /* in which `row` was found */
    uint32_t row;
    uint16_t position; /* of its first step on the current path, or NO_POSITION */
};

struct attribution {
    const struct profile_options *options;
    const struct place *row_places;
    uint32_t *slot_of_place; /* the number of one of the places that share its row */
    struct slot *slots;      /* beside `row_places` */

    uint32_t walk;
    const struct stack_node *nodes;
    uint8_t tree;
    struct destination to;
    bool has_graphs;
};

struct first_place {
    struct place key; /* of a row */
    uint32_t number;
};

DEFINE_TABLE(first_place_table, struct first_place, place_hash, places_equal);

static uint32_t first_with_row(struct first_place_table *table, const struct place *row_place,
                               uint32_t number)
{
    bool added;
    struct first_place *first = first_place_table_intern(table, row_place, &added);
    if (added)
        first->number = number;
    return first->number;
}

struct attribution *attribution_create(const struct profile_options *options,
                                       const struct place_table *places, const struct place *row_places)
{
    struct attribution *attribution = NEW(struct attribution);
    attribution->options = options;
    attribution->row_places = row_places;
    attribution->slot_of_place = NEW_ARRAY(uint32_t, places->count);
    attribution->slots = NEW_ARRAY(struct slot, places->count);
    struct first_place_table others = {0}; /* the rows' places that are no place of a stack */
    for (uint32_t at = 0; at < places->count; at++) {
        const struct numbered_place *same = &places->items[at];
        if (!places_equal(&same->key, &row_places[at]))
            same = place_table_find(places, &row_places[at]);
        attribution->slot_of_place[at] =
            same ? (uint32_t)(same - places->items) : first_with_row(&others, &row_places[at], at);
        attribution->slots[at].position = NO_POSITION;
    }
    first_place_table_deinit(&others);
    return attribution;
}

void attribution_destroy(struct attribution *attribution)
{
    free(attribution->slot_of_place);
    free(attribution->slots);
    free(attribution);
}

static struct slot *find_slot(const struct attribution *attribution, uint32_t step)
{
    return &attribution->slots[attribution->slot_of_place[step % STEP_SAMPLED]];
}

static inline struct row *find_row(const struct attribution *attribution, struct slot *slot)
{
    struct section *section = attribution->to.section;
    if (slot->walk != attribution->walk) {
        const struct place *place = &attribution->row_places[slot - attribution->slots];
        const struct row *row =
            section_row(section, &(struct subject){.context = attribution->to.context, .place = *place});
        slot->row = (uint32_t)(row - section->rows.items);
        slot->walk = attribution->walk;
    }
    return &section->rows.items[slot->row];
}

__attribute__((always_inline)) static inline void prefetch_row(const struct attribution *attribution,
                                                               uint32_t step)
{
    const struct slot *slot = find_slot(attribution, step);
    if (slot->walk != attribution->walk)
        section_prefetch(attribution->to.section,
                         &(struct subject){.context = attribution->to.context,
                                           .place = attribution->row_places[slot - attribution->slots]});
}

static void credit_sampled(const struct attribution *attribution, uint32_t leaf, uint16_t depth)
{
    const struct stack_node *node = &attribution->nodes[leaf];
    struct slot *slot = find_slot(attribution, node->steps[node->length - 1]);
    struct row *row = find_row(attribution, slot);
    struct share *share = &row->shares[attribution->to.member];
    sum_add(&share->self, node->sum);
    if (slot->position == NO_POSITION)
        share->children += node->sum.period;
    if (attribution->has_graphs)
        section_add_visit(attribution->to.section, row,
                          (struct visit){leaf, attribution->tree, true, slot->position},
                          (uint16_t)(depth + node->length));
}

static void enter_callers(const struct attribution *attribution, uint32_t index, uint16_t depth,
                          uint16_t count)
{
    const struct stack_node *node = &attribution->nodes[index];
    for (uint16_t at = 0; at < count; at++) {
        if (at + PREFETCH_LEAD < count)
            prefetch_row(attribution, node->steps[at + PREFETCH_LEAD]);
        struct slot *slot = find_slot(attribution, node->steps[at]);
        if (slot->position != NO_POSITION)
            continue;
        slot->position = (uint16_t)(depth + at);
        struct row *row = find_row(attribution, slot);
        row->shares[attribution->to.member].children += node->sum.period;
        if (attribution->has_graphs)
            section_add_visit(attribution->to.section, row,
                              (struct visit){index, attribution->tree, false, at},
                              (uint16_t)(node->height - at));
    }
}

static void leave_callers(const struct attribution *attribution, uint32_t index, uint16_t depth,
                          uint16_t count)
{
    for (uint16_t at = 0; at < count; at++) {
        struct slot *slot = find_slot(attribution, attribution->nodes[index].steps[at]);
        if (slot->position >= depth)
            slot->position = NO_POSITION;
    }
}

/* `depth` steps lead to the node. */
static void walk(const struct attribution *attribution, uint32_t index, uint16_t depth)
{
    const struct stack_node *node = &attribution->nodes[index];
    const bool is_leaf = !node->child_count;
    const uint16_t callers = attribution->options->children ? (uint16_t)(node->length - is_leaf) : 0;
    enter_callers(attribution, index, depth, callers);
    if (is_leaf)
        credit_sampled(attribution, index, depth);
    for (uint32_t child = 0; child < node->child_count; child++)
        walk(attribution, node->first_child + child, (uint16_t)(depth + node->length));
    leave_callers(attribution, index, depth, callers);
}

void attribution_add(struct attribution *attribution, const struct stack_tree *trees, uint8_t tree,
                     uint32_t root, const struct destination *destination)
{
    attribution->walk++;
    attribution->nodes = trees[tree].nodes.items;
    attribution->tree = tree;
    attribution->to = *destination;
    attribution->has_graphs = attribution->options->graphs && destination->member == 0;
    sum_add(&destination->section->members.items[destination->member].kept, attribution->nodes[root].sum);
    if (attribution->nodes[root].child_count)
        walk(attribution, root, 0);
}
