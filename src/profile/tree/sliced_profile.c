#include "profile/tree/sliced_profile.h"

#include "base/bucket_sort.h"
#include "base/sort.h"
#include "base/workers.h"

/* Slices grow until the cells are about as many as the stacks, and until chance no longer shapes them. */
enum { FEWEST_SLICES = 32, FREE_CELLS = 1 << 17, CELLS_PER_STACK = 4, FEWEST_SAMPLES_PER_SLICE = 4 };

struct tallies {
    struct slice_tally **items;
    size_t count;
};

/* Fills `stacks`. Returns where each of the tree's stacks is among them. */
static uint32_t *list_stacks(struct sliced_profile *profile)
{
    const struct call_tree *tree = &profile->tree;
    uint32_t *positions = NEW_ARRAY(uint32_t, tree->stacks.count);
    ARRAY(const struct tree_stack *) open = {0}; /* those above the node in hand */
    size_t next = 0;
    for (size_t node = 0; node <= tree->nodes.count; node++) {
        const uint32_t depth = node < tree->nodes.count ? tree->nodes.items[node].depth : 0;
        while (open.count && tree->nodes.items[ARRAY_LAST(&open)->node].depth >= depth) {
            const struct tree_stack *stack = open.items[--open.count];
            positions[stack - tree->stacks.items] = (uint32_t)profile->stacks.count;
            ARRAY_PUSH(&profile->stacks, stack->node);
        }
        if (next < tree->stacks.count && tree->stacks.items[next].node == node)
            ARRAY_PUSH(&open, &tree->stacks.items[next++]);
    }
    ARRAY_FREE(&open);
    return positions;
}

static bool thread_before(const struct task_name *a, const struct task_name *b)
{
    return a->key < b->key;
}

DEFINE_SORT(sort_threads, struct task_name, thread_before);

static void merge_threads(struct sliced_profile *profile, const struct tallies *tallies)
{
    struct task_name_table names = {0};
    ARRAY_FOR_EACH (tally, tallies)
        ARRAY_FOR_EACH (name, &(*tally)->thread_names)
            task_names_offer(&names, name);
    sort_threads(names.items, names.count);
    ARRAY_FOR_EACH (name, &names)
        ARRAY_PUSH(&profile->threads, *name);
    task_name_table_deinit(&names);
}

/* For cells of one stack. */
static inline bool cell_before(const struct cell *a, const struct cell *b)
{
    if (a->key.event != b->key.event)
        return a->key.event < b->key.event;
    return a->key.thread != b->key.thread ? a->key.thread < b->key.thread : a->key.slice < b->key.slice;
}

DEFINE_SORT(sort_cells, struct cell, cell_before);

static inline size_t stack_of(const struct cell *cell)
{
    return cell->key.stack;
}

DEFINE_GROUPED_SORT(sort_by_stack, struct cell, stack_of, sort_cells);

/* Gives the profile its cells, from a list in any order. */
static void sort_into(struct sliced_profile *profile, const struct cell *unsorted, size_t count)
{
    ARRAY_RESERVE(&profile->cells, count);
    profile->cells.count = count;
    sort_by_stack(profile->cells.items, unsorted, count, profile->stacks.count);
}

/* Doubles the slices `doublings` times, and joins the cells that are then equal. */
static void join_cells(struct sliced_profile *profile, unsigned doublings)
{
    struct cell *cells = profile->cells.items;
    size_t kept = 0;
    ARRAY_FOR_EACH (cell, &profile->cells) {
        cell->key.slice >>= doublings;
        if (kept && cell_keys_equal(&cells[kept - 1].key, &cell->key))
            sum_add(&cells[kept - 1].sum, cell->sum);
        else
            cells[kept++] = *cell;
    }
    profile->cells.count = kept;
    profile->slicing.shift += doublings;
}

static bool is_too_fine(const struct sliced_profile *profile, uint64_t sample_count)
{
    const size_t slices = slicing_count(&profile->slicing);
    return slices > FEWEST_SLICES &&
           (profile->cells.count > FREE_CELLS + CELLS_PER_STACK * profile->stacks.count ||
            sample_count < FEWEST_SAMPLES_PER_SLICE * slices);
}

static void merge_slicings(struct sliced_profile *profile, const struct tallies *tallies)
{
    profile->slicing = EMPTY_SLICING;
    ARRAY_FOR_EACH (tally, tallies) {
        slice_tally_close_cells(*tally);
        if (!(*tally)->cells.count)
            continue;
        profile->slicing.shift = MAX(profile->slicing.shift, (*tally)->slicing.shift);
        slicing_cover(&profile->slicing, (*tally)->slicing.first_time);
        slicing_cover(&profile->slicing, (*tally)->slicing.last_time);
    }
}

/* Cells that were made in a row are mostly of one thread, so `guess` is tried first. */
static size_t find_thread(const struct sliced_profile *profile, uint64_t key, size_t guess)
{
    const struct task_name *threads = profile->threads.items;
    return threads[guess].key == key ? guess
                                     : PARTITION_POINT(at, profile->threads.count, threads[at].key < key);
}

static void merge_cells(struct sliced_profile *profile, const struct tallies *tallies)
{
    merge_slicings(profile, tallies);
    AUTO_FREE uint32_t *positions = list_stacks(profile);
    uint64_t sample_count = 0;
    size_t thread = 0;
    struct slice_tally *first = tallies->items[0]; /* which gathers the cells of all */
    ARRAY_FOR_EACH (tally, tallies) {
        ARRAY_FOR_EACH (cell, &(*tally)->cells) {
            cell->key.stack = positions[(*tally)->stacks->merged[cell->key.stack]];
            cell->key.slice >>= profile->slicing.shift - (*tally)->slicing.shift;
            cell->key.thread = thread = find_thread(profile, cell->key.thread, thread);
            sample_count += cell->sum.samples;
            if (*tally != first)
                ARRAY_PUSH(&first->cells, *cell);
        }
        if (*tally != first)
            ARRAY_FREE(&(*tally)->cells);
    }
    sort_into(profile, first->cells.items, first->cells.count);
    ARRAY_FREE(&first->cells);
    join_cells(profile, 0);
    while (is_too_fine(profile, sample_count))
        join_cells(profile, 1);
}

static void merge(struct sliced_profile *profile, const struct tallies *tallies)
{
    AUTO_FREE struct call_tree_part **parts = NEW_ARRAY(struct call_tree_part *, tallies->count);
    AUTO_FREE struct branch_counter **branches = NEW_ARRAY(struct branch_counter *, tallies->count);
    for (size_t at = 0; at < tallies->count; at++) {
        parts[at] = tallies->items[at]->stacks;
        branches[at] = tallies->items[at]->branches;
        instruction_counts_absorb(&profile->instructions, tallies->items[at]->instructions);
    }
    call_tree_merge(&profile->tree, parts, tallies->count);
    merge_threads(profile, tallies);
    merge_cells(profile, tallies);
    profile->branches = branch_counts_merge(branches, tallies->count);
}

bool sliced_profile_read(struct sliced_profile *profile, struct session *session, const struct filter *filter,
                         const struct event *event, struct error *error)
{
    static const struct event no_event;
    static const struct tree_thread root = {.event = &no_event, .name = ""};
    const size_t count = workers_count();
    const struct tallies tallies = {NEW_ARRAY(struct slice_tally *, count), count};
    AUTO_FREE struct sink **sinks = NEW_ARRAY(struct sink *, count);
    for (size_t at = 0; at < count; at++) {
        tallies.items[at] = slice_tally_create(event, &root);
        sinks[at] = &tallies.items[at]->sink;
    }
    const struct pass pass = {.sinks = sinks,
                              .sink_count = count,
                              .filter = filter,
                              .stacks = true,
                              .branches = branch_counter_needs_decoding(filter),
                              .inlines = true};
    const bool succeeded = session_run(session, &pass, error);
    if (succeeded)
        merge(profile, &tallies);
    ARRAY_FOR_EACH (tally, &tallies)
        slice_tally_destroy(*tally);
    free(tallies.items);
    return succeeded;
}

void sliced_profile_deinit(struct sliced_profile *profile)
{
    call_tree_deinit(&profile->tree);
    ARRAY_FREE(&profile->stacks);
    ARRAY_FREE(&profile->threads);
    ARRAY_FREE(&profile->cells);
    instruction_counts_deinit(&profile->instructions);
    if (profile->branches)
        branch_counts_destroy(profile->branches);
}
