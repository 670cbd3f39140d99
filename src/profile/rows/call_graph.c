/*
 * A graph is built from the top. Each node has a list of strands, which are the pieces of the stack trees
 * that continue below it. Sorting the strands by their next step gives the children, and those that pass the
 * threshold take their strands one step further.
 */
#include "profile/rows/call_graph.h"

#include "base/sort.h"

struct strand {
    const uint32_t *step; /* the next one */
    uint32_t node;        /* after the last step, the strand forks into this node's children */
    uint16_t steps_left;
    uint8_t tree;
    struct sum sum;
};

/* The strands of one node that have the same next step. */
struct bundle {
    const struct place *place;
    uint32_t number; /* of the place */
    struct sum sum;
    size_t start; /* in the array of strands */
    size_t count;
};

struct call_graph {
    const struct profile *profile;
    struct threshold threshold;
    ARRAY(struct call_node) nodes;
    struct step_list stacks;      /* whole stacks, copied out of the trees */
    ARRAY(struct bundle) bundles; /* of the current node's children, on top of those of its ancestors */
    ARRAY(struct strand) strands; /* of the nodes that wait to be grown, with the next one's on top */
    ARRAY(struct strand) current; /* of the node that is being grown */
    uint32_t *bundle_of_place;    /* its index plus one, while a level is being sorted; else 0 */
};

struct call_graph *call_graph_create(const struct profile *profile)
{
    struct call_graph *graph = NEW(struct call_graph);
    graph->profile = profile;
    graph->bundle_of_place = NEW_ARRAY(uint32_t, profile->places.count);
    return graph;
}

void call_graph_destroy(struct call_graph *graph)
{
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->stacks);
    ARRAY_FREE(&graph->strands);
    ARRAY_FREE(&graph->current);
    ARRAY_FREE(&graph->bundles);
    free(graph->bundle_of_place);
    free(graph);
}

static const struct stack_node *tree_node(const struct call_graph *graph, uint8_t tree, uint32_t node)
{
    return &graph->profile->trees[tree].nodes.items[node];
}

static struct strand strand_of(const struct call_graph *graph, uint8_t tree, uint32_t index,
                               uint16_t position)
{
    const struct stack_node *node = tree_node(graph, tree, index);
    return (struct strand){node->steps + position, index, (uint16_t)(node->length - position), tree,
                           node->sum};
}

static void reverse(uint32_t *steps, size_t count)
{
    for (size_t at = 0; at < count / 2; at++) {
        const uint32_t step = steps[at];
        steps[at] = steps[count - 1 - at];
        steps[count - 1 - at] = step;
    }
}

/* Whether a visit brings in a whole stack. One that starts with the row is part of a subtree already. */
static bool needs_copy(const struct visit *visit)
{
    return visit->is_sampled && visit->position != 0;
}

/* A stack that was sampled in the row counts whole. Where the row is also one of its callers, another visit
 * brings in its tail, which a negative strand cancels. Returns the end of the stack's copy at `steps`. */
static uint32_t *add_sampled_stack(struct call_graph *graph, const struct visit *visit, uint32_t *steps)
{
    const struct profile_options *options = &graph->profile->options;
    uint16_t length = 1;
    while (!(steps[length - 1] & STEP_SAMPLED))
        length++;
    if (options->order != profile_tree_order(options))
        reverse(steps, length - 1U);

    const struct sum sum = tree_node(graph, visit->tree, visit->node)->sum;
    ARRAY_PUSH(&graph->strands, (struct strand){.step = steps, .steps_left = length, .sum = sum});
    if (visit->position != NO_POSITION)
        ARRAY_PUSH(&graph->strands, (struct strand){.step = steps + visit->position,
                                                    .steps_left = (uint16_t)(length - visit->position),
                                                    .sum = sum_negated(sum)});
    return steps + length;
}

static void add_first_strands(struct call_graph *graph, const struct row_stacks *stacks)
{
    /* Strands point into the copies, so all are made first. */
    ARRAY_FOR_EACH (visit, &stacks->visits)
        if (needs_copy(visit))
            stack_tree_read(&graph->profile->trees[visit->tree], visit->node, &graph->stacks);

    uint32_t *copy = graph->stacks.items;
    ARRAY_FOR_EACH (visit, &stacks->visits) {
        if (needs_copy(visit))
            copy = add_sampled_stack(graph, visit, copy);
        else if (!visit->is_sampled)
            ARRAY_PUSH(&graph->strands, strand_of(graph, visit->tree, visit->node, visit->position));
    }
}

/* Adds a bundle for each distinct next step, and counts the strands that it would have. */
static void gather(struct call_graph *graph, struct call_node *node)
{
    ARRAY_FOR_EACH (strand, &graph->current) {
        const uint32_t step = *strand->step;
        sum_add(&node->total, strand->sum);
        if (step & STEP_SAMPLED) {
            sum_add(&node->own, strand->sum);
            continue;
        }
        if (!graph->bundle_of_place[step]) {
            ARRAY_PUSH(&graph->bundles,
                       (struct bundle){.place = &graph->profile->places.items[step].key, .number = step});
            graph->bundle_of_place[step] = (uint32_t)graph->bundles.count;
        }
        struct bundle *bundle = &graph->bundles.items[graph->bundle_of_place[step] - 1];
        sum_add(&bundle->sum, strand->sum);
        bundle->count +=
            strand->steps_left > 1 ? 1 : tree_node(graph, strand->tree, strand->node)->child_count;
    }
}

/* Of equal nodes, the one at the higher address comes first, as in perf. */
static inline bool is_heavier(const struct bundle *a, const struct bundle *b)
{
    return a->sum.period != b->sum.period ? a->sum.period > b->sum.period
                                          : place_compare(a->place, b->place) > 0;
}

DEFINE_SORT(sort_bundles, struct bundle, is_heavier);

/* Keeps those bundles from `first` on that pass the threshold, in order, and gives them room for strands. */
static void prune(struct call_graph *graph, const struct call_node *node, size_t first)
{
    const double least_among_siblings =
        (double)(node->total.period - node->own.period) * graph->threshold.least_percent_of_siblings / 100;
    struct bundle *bundles = graph->bundles.items;
    size_t kept = first;
    for (size_t at = first; at < graph->bundles.count; at++) {
        const struct sum sum = bundles[at].sum;
        graph->bundle_of_place[bundles[at].number] = 0;
        if (sum.samples && sum.period >= graph->threshold.least_period &&
            (double)sum.period >= least_among_siblings)
            bundles[kept++] = bundles[at];
    }
    graph->bundles.count = kept;
    if (kept - first > 1)
        sort_bundles(bundles + first, kept - first);
    for (size_t at = kept; at-- > first;) {
        graph->bundle_of_place[bundles[at].number] = (uint32_t)at + 1;
        ARRAY_RESERVE(&graph->strands, bundles[at].count);
        bundles[at].start = graph->strands.count;
        graph->strands.count += bundles[at].count;
        bundles[at].count = 0;
    }
}

/* Moves each strand one step on, into its bundle. */
static void distribute(struct call_graph *graph)
{
    struct strand *strands = graph->strands.items;
    for (size_t at = 0; at < graph->current.count; at++) {
        struct strand strand = graph->current.items[at];
        if (*strand.step & STEP_SAMPLED || !graph->bundle_of_place[*strand.step])
            continue;
        struct bundle *bundle = &graph->bundles.items[graph->bundle_of_place[*strand.step] - 1];
        strand.step++;
        if (--strand.steps_left) {
            strands[bundle->start + bundle->count++] = strand;
            continue;
        }
        const struct stack_node *node = tree_node(graph, strand.tree, strand.node);
        for (uint32_t child = 0; child < node->child_count; child++)
            strands[bundle->start + bundle->count++] =
                strand_of(graph, strand.tree, node->first_child + child, 0);
    }
}

/* How many steps all the current strands take together, short of the last step of any. */
static uint16_t common_steps(const struct call_graph *graph)
{
    const struct strand *first = graph->current.items;
    uint16_t common = UINT16_MAX;
    for (const struct strand *strand = first; common && strand != first + graph->current.count; strand++) {
        common = (uint16_t)MIN(common, strand->steps_left - 1);
        for (uint16_t at = 0; strand != first && at < common; at++)
            if (strand->step[at] != first->step[at])
                common = at;
    }
    return common;
}

/* Each common step gives a sole child, which passes the threshold as its parent did. Returns the index of the
 * last, which is left to grow, and makes `parent` its bundle. */
static size_t grow_chain(struct call_graph *graph, size_t index, struct bundle *parent)
{
    const uint16_t length = common_steps(graph);
    if (!length)
        return index;
    ARRAY_RESERVE(&graph->nodes, length);
    for (uint16_t at = 0; at < length; at++) {
        graph->nodes.items[index] = (struct call_node){.place = parent->number,
                                                       .total = parent->sum,
                                                       .first_child = (uint32_t)graph->nodes.count,
                                                       .child_count = 1};
        index = graph->nodes.count++;
        parent->number = graph->current.items->step[at];
    }
    ARRAY_FOR_EACH (strand, &graph->current) {
        strand->step += length;
        strand->steps_left = (uint16_t)(strand->steps_left - length);
    }
    return index;
}

static void grow(struct call_graph *graph, size_t index, struct bundle parent)
{
    const size_t first_bundle = graph->bundles.count;
    graph->current.count = 0;
    ARRAY_RESERVE(&graph->current, parent.count);
    memcpy(graph->current.items, graph->strands.items + parent.start, parent.count * sizeof(struct strand));
    graph->current.count = parent.count;
    graph->strands.count = parent.start;
    if (index)
        index = grow_chain(graph, index, &parent);

    struct call_node node = {.place = parent.number, .first_child = (uint32_t)graph->nodes.count};
    gather(graph, &node);
    prune(graph, &node, first_bundle);
    node.child_count = (uint32_t)(graph->bundles.count - first_bundle);
    if (node.child_count)
        distribute(graph);
    for (size_t at = first_bundle; at < graph->bundles.count; at++)
        graph->bundle_of_place[graph->bundles.items[at].number] = 0;

    graph->nodes.items[index] = node;
    ARRAY_RESERVE(&graph->nodes, node.child_count);
    graph->nodes.count += node.child_count;
    for (size_t child = 0; child < node.child_count; child++)
        grow(graph, node.first_child + child, graph->bundles.items[first_bundle + child]);
    graph->bundles.count = first_bundle;
}

const struct call_node *call_graph_build(struct call_graph *graph, const struct row *row,
                                         struct threshold threshold)
{
    graph->threshold = threshold;
    graph->nodes.count = graph->stacks.count = graph->strands.count = 0;
    ARRAY_PUSH(&graph->nodes, (struct call_node){0});
    if (row->stacks && share_weight(row->shares, &graph->profile->options) >= threshold.least_period) {
        add_first_strands(graph, row->stacks);
        grow(graph, 0, (struct bundle){.count = graph->strands.count});
    }
    return graph->nodes.items;
}
