#include "profile/tree/slice_tally.h"

void slicing_cover(struct slicing *slicing, uint64_t time)
{
    slicing->first_time = MIN(slicing->first_time, time);
    slicing->last_time = MAX(slicing->last_time, time);
    while (slicing_count(slicing) > MOST_SLICES)
        slicing->shift++;
}

void slice_tally_close_cells(struct slice_tally *tally)
{
    ARRAY_FOR_EACH (cell, &tally->open_cells)
        ARRAY_PUSH(&tally->cells, *cell);
    const struct table_index *index = &tally->open_cells.index;
    if (tally->open_cells.count)
        memset(index->slots, 0, index->size * sizeof *index->slots);
    tally->open_cells.count = 0;
}

/* Samples come in order of time, so only the latest slice is searched, and it fits in the cache. */
static void add_cell(struct slice_tally *tally, const struct cell_key *key, struct sum sum)
{
    if (UNLIKELY(key->slice > tally->latest_slice)) {
        slice_tally_close_cells(tally);
        tally->latest_slice = key->slice;
    }
    sum_add(&cell_table_intern(&tally->open_cells, key, NULL)->sum, sum);
}

static void cover(struct slice_tally *tally, uint64_t time)
{
    const unsigned earlier_shift = tally->slicing.shift;
    slicing_cover(&tally->slicing, time);
    if (tally->slicing.shift == earlier_shift)
        return;
    slice_tally_close_cells(tally);
    /* In place: no more cells are closed than have been read. */
    const size_t count = tally->cells.count;
    tally->cells.count = tally->latest_slice = 0;
    for (size_t at = 0; at < count; at++) {
        struct cell cell = tally->cells.items[at];
        cell.key.slice >>= tally->slicing.shift - earlier_shift;
        add_cell(tally, &cell.key, cell.sum);
    }
}

static void take_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    (void)output;
    struct slice_tally *tally = CONTAINER_OF(sink, struct slice_tally, sink);
    if (tally->event && sample->event != tally->event)
        return;
    const struct sample_fields *fields = &sample->fields;
    cover(tally, fields->time);
    const struct cell_key key = {.stack = call_tree_part_add(tally->stacks, tally->root, sample),
                                 .event = (uint32_t)sample->event->index,
                                 .thread = thread_key(fields->pid, fields->tid),
                                 .slice = fields->time >> tally->slicing.shift};
    add_cell(tally, &key, sum_of_sample(sample));
    task_names_offer(&tally->thread_names, &(struct task_name){key.thread, sample->comm, fields->time, true});
    instruction_counter_add(tally->instructions, sample);
    branch_counter_add(tally->branches, sample);
}

struct slice_tally *slice_tally_create(const struct event *event, const struct tree_thread *root)
{
    struct slice_tally *tally = NEW(struct slice_tally);
    tally->sink.take_sample = take_sample;
    tally->event = event;
    tally->stacks = call_tree_part_create(DETAIL_FILES, false);
    tally->root = root;
    tally->slicing = EMPTY_SLICING;
    tally->instructions = instruction_counter_create();
    tally->branches = branch_counter_create();
    return tally;
}

void slice_tally_destroy(struct slice_tally *tally)
{
    call_tree_part_destroy(tally->stacks);
    cell_table_deinit(&tally->open_cells);
    ARRAY_FREE(&tally->cells);
    task_name_table_deinit(&tally->thread_names);
    instruction_counter_destroy(tally->instructions);
    branch_counter_destroy(tally->branches);
    free(tally);
}
