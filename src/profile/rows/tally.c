#include "profile/rows/tally.h"

#include "resolve/branches.h"
#include "resolve/payload.h"

static bool is_better_name(const struct task_name *a, const struct task_name *b)
{
    if (a->is_own != b->is_own)
        return a->is_own;
    return a->time != b->time ? a->time > b->time : strcmp(a->name, b->name) < 0;
}

void task_names_offer(struct task_name_table *names, const struct task_name *candidate)
{
    struct task_name *known = task_name_table_intern(names, &candidate->key, NULL);
    if (!known->name || is_better_name(candidate, known))
        *known = *candidate;
}

static int32_t note_task(struct tally *tally, enum fact kind, int32_t id, const struct sample *sample)
{
    task_names_offer(&tally->task_names, &(struct task_name){task_name_key(kind, id), sample->comm,
                                                             sample->fields.time, id == sample->fields.tid});
    return id;
}

static const char *intern_trace(struct tally *tally, const struct sample *sample)
{
    tally->trace.count = 0;
    if (sample->event->attr.type != PERF_TYPE_TRACEPOINT ||
        !payload_print(tally->tracepoints, sample, &tally->trace))
        return NULL;
    return string_pool_intern(&tally->traces, text_terminate(&tally->trace));
}

static inline struct origin *find_origin(struct tally *tally, const struct sample *sample)
{
    const unsigned facts = tally->options->sort.facts;
    const struct sample_fields *fields = &sample->fields;
    const struct origin_key key = {
        .event = sample->event,
        .context.comm = facts & FACT_COMM ? sample->comm : NULL,
        .context.trace = facts & FACT_TRACE ? intern_trace(tally, sample) : NULL,
        .context.tid = facts & FACT_THREAD ? note_task(tally, FACT_THREAD, fields->tid, sample) : 0,
        .context.pid = facts & FACT_PROCESS ? note_task(tally, FACT_PROCESS, fields->pid, sample) : 0,
        .context.cpu = facts & FACT_CPU ? fields->cpu : 0,
    };
    if (tally->last_origin && origin_keys_equal(&tally->last_origin->key, &key))
        return tally->last_origin;
    bool added;
    tally->last_origin = origin_table_intern(&tally->origins, &key, &added);
    if (added && profile_needs_trees(tally->options))
        tally->last_origin->root = stack_tree_add_root(&tally->stacks);
    return tally->last_origin;
}

static void take_flat_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    (void)output;
    struct tally *tally = CONTAINER_OF(sink, struct tally, sink);
    const struct origin *origin = find_origin(tally, sample);
    spots_add(&tally->spots, (uint32_t)(origin - tally->origins.items), &sample->location,
              sum_of_sample(sample));
}

static uint32_t number_new_frame(struct tally *tally, const struct frame *frame)
{
    struct place place = place_at(&frame->location, frame->match);
    place.inlined = frame->inlined;
    place.line = frame->line;
    if (frame->inlined) /* it is one place, wherever its copies are */
        place.offset = 0;
    else if (tally->options->by_address && place.symbol)
        place.displacement = (uint32_t)frame->match.displacement;
    ARRAY_EXTEND(&tally->frame_places, frame->index + 1);
    const uint32_t number = place_number(&tally->places, &place);
    tally->frame_places.items[frame->index] = number + 1;
    return number;
}

static inline uint32_t number_frame(struct tally *tally, const struct frame *frame)
{
    if (UNLIKELY(frame->index >= tally->frame_places.count || !tally->frame_places.items[frame->index]))
        return number_new_frame(tally, frame);
    return tally->frame_places.items[frame->index] - 1;
}

/* A stack need not start at the sampled instruction: it may lack the kernel, or a precise event's correction.
 */
static uint32_t number_sampled_place(struct tally *tally, const struct sample *sample)
{
    const struct location *location = &sample->location;
    const struct frame *top = sample->depth ? sample->stack[0].frame : NULL;
    const bool starts_there = top && top->location.image == location->image &&
                              top->location.offset == location->offset &&
                              top->location.mode == location->mode;
    if (starts_there && !top->inlined)
        return number_frame(tally, top);

    /* As without stacks, a sample is the own cost of the function that holds the code, at its innermost line.
     */
    const unsigned facts = tally->options->sort.facts;
    const struct frame *holder = starts_there ? top : NULL;
    while (holder && holder->inlined)
        holder++;
    if (holder && !(facts & FACTS_OF_SOURCE))
        return number_frame(tally, holder);
    struct place place = place_at(location, facts & FACTS_OF_ADDRESS ? location_find_symbol(location)
                                                                     : (struct symbol_match){0});
    if (facts & FACTS_OF_SOURCE)
        place.line = starts_there ? top->line : location_find_line(location);
    return place_number(&tally->places, &place);
}

static void take_stack_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    (void)output;
    struct tally *tally = CONTAINER_OF(sink, struct tally, sink);
    const size_t depth = MIN(sample_depth_within(sample, tally->options->max_stack), MOST_STEPS - 1);
    const bool is_reversed = profile_tree_order(tally->options) == CALLER_FIRST;
    struct step_list *steps = &tally->steps;
    steps->count = 0;
    ARRAY_RESERVE(steps, depth + 1);
    for (size_t at = 0; at < depth; at++)
        steps->items[is_reversed ? depth - 1 - at : at] = number_frame(tally, sample->stack[at].frame);
    steps->items[depth] = number_sampled_place(tally, sample) | STEP_SAMPLED;
    steps->count = depth + 1;
    stack_tree_add(&tally->stacks, find_origin(tally, sample)->root, steps, sum_of_sample(sample));
}

/* Such stacks are few and short, once each run of frames in one image is one step. */
static void take_image_stack_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    (void)output;
    struct tally *tally = CONTAINER_OF(sink, struct tally, sink);
    const size_t depth = MIN(sample_depth_within(sample, tally->options->max_stack), MOST_STEPS - 1);
    struct step_list *steps = &tally->steps;
    steps->count = 0;
    for (size_t at = depth; at--;)
        if (!at || sample->stack[at].frame != sample->stack[at - 1].frame)
            ARRAY_PUSH(steps, number_frame(tally, sample->stack[at].frame));
    const struct place sampled = {.image = sample->location.image, .mode = (uint8_t)sample->location.mode};
    ARRAY_PUSH(steps, place_number(&tally->places, &sampled) | STEP_SAMPLED);
    stack_tree_add(&tally->stacks, find_origin(tally, sample)->root, steps, sum_of_sample(sample));
}

static void take_rejected(struct sink *sink, const struct sample *sample)
{
    sum_add(&CONTAINER_OF(sink, struct tally, sink)->rejected[sample->event->index], sum_of_sample(sample));
}

static void count_branch_stack(struct tally *tally, const struct sample *sample)
{
    tally->branch_stack_counts[sample->event->index] += sample->branch_count > 0;
    tally->branch_statistics.total += sample->branch_count;
    for (size_t at = 0; at < sample->branch_count; at++)
        branch_statistics_add_typed(&tally->branch_statistics, &sample->branches[at].branch);
}

static void take_branch_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    (void)output;
    struct tally *tally = CONTAINER_OF(sink, struct tally, sink);
    const struct origin *origin = find_origin(tally, sample);
    count_branch_stack(tally, sample);
    branch_tally_add(&tally->branches, (uint32_t)(origin - tally->origins.items), sample);
}

static void take_rejected_branches(struct sink *sink, const struct sample *sample)
{
    struct tally *tally = CONTAINER_OF(sink, struct tally, sink);
    count_branch_stack(tally, sample);
    sum_add(&tally->rejected[sample->event->index], (struct sum){sample->branch_count, sample->branch_count});
}

static void take_counted_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    struct tally *tally = CONTAINER_OF(sink, struct tally, sink);
    instruction_counter_add(tally->instruction_counter, sample);
    branch_counter_add(tally->branch_counter, sample);
    tally->row_sink.take_sample(sink, sample, output);
}

static void take_counted_rejected(struct sink *sink, const struct sample *sample)
{
    struct tally *tally = CONTAINER_OF(sink, struct tally, sink);
    instruction_counter_add_to_totals(tally->instruction_counter, sample);
    tally->row_sink.take_rejected(sink, sample);
}

bool tally_needs_only_images(const struct profile_options *options)
{
    return options->children && !(options->sort.facts & FACTS_OF_ADDRESS) && !options->graphs &&
           !options->fades && !options->branches && !options->history && !options->instructions;
}

struct tally *tally_create(const struct profile_options *options, const struct recording *recording)
{
    struct tally *tally = NEW(struct tally);
    tally->sink.take_sample = profile_needs_trees(options) ? take_stack_sample : take_flat_sample;
    if (tally_needs_only_images(options))
        tally->sink.take_sample = take_image_stack_sample;
    tally->sink.take_rejected = take_rejected;
    if (options->branches)
        tally->sink =
            (struct sink){.take_sample = take_branch_sample, .take_rejected = take_rejected_branches};
    if (options->instructions) {
        tally->row_sink = tally->sink;
        tally->sink =
            (struct sink){.take_sample = take_counted_sample, .take_rejected = take_counted_rejected};
        tally->instruction_counter = instruction_counter_create();
        tally->branch_counter = branch_counter_create();
    }
    tally->options = options;
    tally->branch_stack_counts = NEW_ARRAY(uint64_t, recording->events.count);
    tally->branches.facts[END_FROM] = options->sort.from_facts;
    tally->branches.facts[END_TO] = options->sort.facts;
    tally->spots.wants_names = options->sort.facts & FACTS_OF_ADDRESS;
    tally->spots.wants_lines = options->sort.facts & FACTS_OF_SOURCE;
    tally->rejected = NEW_ARRAY(struct sum, recording->events.count);
    tally->tracepoints = tracepoint_printer_create(recording);
    return tally;
}

void tally_destroy(struct tally *tally)
{
    if (tally->instruction_counter) {
        instruction_counter_destroy(tally->instruction_counter);
        branch_counter_destroy(tally->branch_counter);
    }
    origin_table_deinit(&tally->origins);
    spots_deinit(&tally->spots);
    stack_tree_deinit(&tally->stacks);
    place_table_deinit(&tally->places);
    task_name_table_deinit(&tally->task_names);
    branch_tally_deinit(&tally->branches);
    free(tally->branch_stack_counts);
    free(tally->rejected);
    string_pool_deinit(&tally->traces);
    ARRAY_FREE(&tally->frame_places);
    ARRAY_FREE(&tally->steps);
    text_deinit(&tally->trace);
    tracepoint_printer_destroy(tally->tracepoints);
    free(tally);
}
