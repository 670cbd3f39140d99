#include "resolve/resolver.h"

#include "resolve/branch_stacks.h"

struct resolver {
    const struct resolver_context *context;
    struct pass pass;
    uint64_t start_time; /* that of the window in hand */
    struct sink *sink;
    struct frames *frames;
    struct stack_builder stacks;
    struct branch_builder branches;
    struct branch_stacker stacker;
    struct unnamed_tally unnamed;
    struct locator locator;
};

struct resolver *resolver_create(const struct resolver_context *context, const struct pass *pass,
                                 struct sink *sink, struct frames *frames)
{
    struct resolver *resolver = NEW(struct resolver);
    resolver->context = context;
    resolver->pass = *pass;
    if (pass->filter && filter_is_empty(pass->filter))
        resolver->pass.filter = NULL;
    resolver->sink = sink;
    resolver->frames = frames;
    resolver->locator.cache.machine = context->machine;
    resolver->locator.kernel = machine_kernel_space(context->machine);
    resolver->locator.truncation = &context->truncation;
    resolver->stacks = (struct stack_builder){.frames = resolver->frames,
                                              .locator = &resolver->locator,
                                              .arch = context->arch,
                                              .chains_only = pass->chains_only,
                                              .sparse = pass->sparse};
    resolver->branches =
        (struct branch_builder){.frames = resolver->frames,
                                .locator = &resolver->locator,
                                .filter = pass->filter ? filter_of_branches(pass->filter) : 0,
                                .has_namesakes = context->matches_names};
    return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
    stack_builder_deinit(&resolver->stacks);
    branch_builder_deinit(&resolver->branches);
    branch_stacker_deinit(&resolver->stacker);
    unnamed_tally_deinit(&resolver->unnamed);
    free(resolver);
}

struct unnamed_tally *resolver_unnamed(struct resolver *resolver)
{
    return &resolver->unnamed;
}

const struct truncation_tally *resolver_truncated(const struct resolver *resolver)
{
    return &resolver->stacks.tally;
}

const struct class_tally *resolver_classified(const struct resolver *resolver)
{
    return &resolver->branches.tally;
}

static void enter_process(struct locator *locator, int32_t pid, uint64_t moment)
{
    locator->user = machine_cache_thread(&locator->cache, pid, moment)->space;
    locator->moment = moment;
}

static void locate(struct resolver *resolver, struct sample *sample, uint64_t moment)
{
    struct locator *locator = &resolver->locator;
    const struct sample_fields *fields = &sample->fields;
    sample->comm = machine_cache_thread(&locator->cache, fields->tid, moment)->comm;
    enter_process(locator, fields->pid, moment);
    locator->in_kernel = fields->mode == MODE_KERNEL;
    sample->locator = locator;
    /* Each is made afresh: a copy would wait for the narrow stores of the other. */
    const struct mapping *mapping = locator_find_mapping(locator, fields->mode, fields->ip);
    sample->location = location_in(mapping, fields->mode, fields->ip);
    sample->code = location_in(mapping, fields->mode, fields->ip);

    if (UNLIKELY(sample->event->attr.sample_type & PERF_SAMPLE_ADDR)) {
        sample->target = locator_find(locator, MODE_USER, fields->address);
        if (!sample->target.image)
            sample->target = locator_find(locator, MODE_KERNEL, fields->address);
    }
}

static void build_stack(struct resolver *resolver, struct sample *sample, struct bytes user_chain)
{
    stack_build(&resolver->stacks, sample, user_chain);
    if (event_has_branch_call_stacks(sample->event))
        branch_stacker_add_calls(&resolver->stacker, sample);
    else if (resolver->pass.history)
        branch_stacker_add_history(&resolver->stacker, sample);
}

/* Puts a resolved sample into the terms of all the recordings that are merged. Each starts at time 0. */
static void join(struct resolver *resolver, struct sample *sample)
{
    const struct joint_part *joint = &resolver->context->joint;
    sample->event = joint->events[sample->event->index];
    sample->fields.time -= MIN(sample->fields.time, resolver->start_time);
    if (joint->has_other_payloads)
        sample->fields.raw = (struct bytes){0};
}

static void move_to_namesake(struct resolver *resolver, struct sample *sample)
{
    const struct frame *frame = frames_find(resolver->frames, &resolver->locator, sample->fields.mode,
                                            sample->fields.ip, ADDRESS_EXACT);
    while (frame->inlined)
        frame++;
    sample->location = frame->location;
    sample->code = frame->code;
}

/* Takes a sample that has its event and fields. */
static inline void resolve_fields(struct resolver *resolver, struct sample *sample,
                                  const struct amendment *amendment, uint64_t moment, struct text *output)
{
    const struct filter *filter = resolver->pass.filter;
    struct sink *sink = resolver->sink;
    sample->target = (struct location){0};
    sample->stack = NULL;
    sample->depth = 0;
    sample->branch_count = 0;
    sample->branch_builder = &resolver->branches;
    if (filter && !filter_in_scope(filter, sample->fields.time, sample->fields.cpu))
        return;

    locate(resolver, sample, amendment && amendment->moment ? amendment->moment : moment);
    if (resolver->pass.branches)
        branches_build(&resolver->branches, sample);
    if (filter && !filter_keeps_sample(filter, sample)) {
        if (UNLIKELY(resolver->context->joint.events))
            join(resolver, sample);
        if (sink->take_rejected)
            sink->take_rejected(sink, sample);
        return;
    }
    if (UNLIKELY(resolver->context->matches_names))
        move_to_namesake(resolver, sample);
    /* A deferred chain was taken on the way back to user space, perhaps into a new program. */
    if (UNLIKELY(amendment) && amendment->user_chain.size)
        enter_process(&resolver->locator, sample->fields.pid, moment);
    if (resolver->pass.stacks)
        build_stack(resolver, sample, amendment ? amendment->user_chain : (struct bytes){0});
    if (!resolver->pass.nameless)
        unnamed_tally_add(&resolver->unnamed, sample);
    if (UNLIKELY(resolver->context->joint.events))
        join(resolver, sample);
    sink->take_sample(sink, sample, output);
}

static bool resolve_sample(struct resolver *resolver, const struct turn *turn, uint64_t moment,
                           struct text *output)
{
    const struct amendment *amendment = turn->amendment;
    struct sample sample;
    if (UNLIKELY(!sample_parse(turn->record, &sample.fields)))
        return false;
    sample.event = turn->record->event;
    sample.traced = NULL;
    if (UNLIKELY(amendment) && amendment->event) {
        sample.event = amendment->event;
        sample.fields.period = amendment->period;
    }
    resolve_fields(resolver, &sample, amendment, moment, output);
    return true;
}

/* How far a window's traced samples have been resolved. */
struct traced_place {
    size_t index;
    struct cursor stacks;
};

/* Resolves those that come before `end`. */
static void resolve_traced(struct resolver *resolver, struct window *window, struct traced_place *place,
                           uint64_t end)
{
    struct sample sample = {0};
    struct sample_fields *fields = &sample.fields;
    for (; place->index < window->traced.count; place->index++) {
        const struct traced_sample *traced = &window->traced.items[place->index];
        if (traced_sample_order(traced) >= end && end != FOREVER)
            return;
        if (UNLIKELY(!traced->event)) {
            if (resolver->sink->take_trace_error)
                resolver->sink->take_trace_error(resolver->sink, traced, &window->output);
            continue;
        }
        const bool is_branch = traced->event->attr.sample_type & PERF_SAMPLE_ADDR;
        sample.event = traced->event;
        sample.traced = traced;
        fields->ip = traced->ip;
        fields->time = traced->time;
        fields->address = is_branch ? traced->target : 0;
        fields->period = is_branch ? 1 : traced->period;
        fields->pid = traced->origin.pid;
        fields->tid = traced->origin.tid;
        fields->cpu = traced->origin.cpu;
        fields->mode = traced->in_kernel ? MODE_KERNEL : MODE_USER;
        fields->chain = cursor_items(&place->stacks, traced->chain_count, sizeof(uint64_t));
        fields->branches = cursor_items(&place->stacks, traced->branch_count, BRANCH_ENTRY_SIZE);
        resolve_fields(resolver, &sample, NULL, traced->moment, &window->output);
    }
}

/* Fetches a call chain. Of a copy of the stack, unwinding mostly reads the start, and the size that ends it.
 */
static void prefetch_stack(const struct record *record)
{
    enum { CACHE_LINE = 64, LIKELY_READ = 1024 };
    for (size_t at = CACHE_LINE; at < MIN(record->size, LIKELY_READ); at += CACHE_LINE)
        __builtin_prefetch(record->data + at);
    __builtin_prefetch(record->data + record->size - MIN(record->size, 2 * sizeof(uint64_t)));
}

void resolver_run(struct resolver *resolver, struct window *window)
{
    /* The scan left the records in another core's cache, or in none. */
    enum { RECORD_LEAD = 16, DATA_LEAD = 8 };
    resolver->start_time = window->start_time;
    const struct text *stacks = &window->traced.stacks;
    struct traced_place place = {
        .stacks = {.position = (const uint8_t *)stacks->items, .remaining = stacks->count}};
    for (size_t at = 0; at < window->count; at++) {
        if (at + RECORD_LEAD < window->count) {
            __builtin_prefetch(window->turns[at + RECORD_LEAD].record);
            __builtin_prefetch(window->turns[at + DATA_LEAD].record->data);
        }
        if (resolver->pass.stacks && at + 1 < window->count)
            prefetch_stack(window->turns[at + 1].record);
        const struct turn *turn = &window->turns[at];
        if (UNLIKELY(place.index < window->traced.count))
            resolve_traced(resolver, window, &place, turn->moment);
        if (UNLIKELY(turn->record->type != PERF_RECORD_SAMPLE)) {
            resolver->sink->take_record(resolver->sink, turn->record, turn->amendment->comm, &window->output);
        } else if (!resolve_sample(resolver, turn, MAX(turn->moment, window->earliest), &window->output)) {
            window->damaged = turn->record;
            return;
        }
    }
    resolve_traced(resolver, window, &place, FOREVER);
}
