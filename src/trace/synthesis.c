#include "trace/synthesis.h"

#include "trace/synthesis_flow.h"

void synthesis_deinit(struct synthesis *synthesis)
{
    ARRAY_FOR_EACH (entry, &synthesis->threads)
        traced_thread_destroy(entry->thread);
    traced_thread_table_deinit(&synthesis->threads);
    traced_samples_deinit(&synthesis->samples);
    aux_code_destroy(synthesis->code);
}

static inline struct traced_sample *add_sample(struct synthesis *synthesis, const struct trace_core *core,
                                               const struct event *event, uint64_t ip, flow_flags flags)
{
    ARRAY_PUSH(&synthesis->samples, (struct traced_sample){.event = event,
                                                           .moment = core->fragment->moment,
                                                           .time = core->time,
                                                           .ip = ip,
                                                           .origin = core->origin,
                                                           .flags = flags,
                                                           .set = core->last.set,
                                                           .in_kernel = ip >= synthesis->kernel_start});
    return &ARRAY_LAST(&synthesis->samples);
}

static inline void sample_branch(struct synthesis *synthesis, const struct trace_core *core, uint64_t from,
                                 uint64_t to, flow_flags flags)
{
    const struct itrace *itrace = &synthesis->itrace;
    if (!synthesis->events.branches)
        return;
    if (itrace->branches || flags & (FLOW_TRACE_BEGIN | FLOW_TRACE_END) ||
        (itrace->calls && flags & FLOW_CALL) || (itrace->returns && flags & FLOW_RETURN))
        add_sample(synthesis, core, synthesis->events.branches, from, flags)->target = to;
}

static void sample_instruction(struct synthesis *synthesis, const struct trace_core *core, uint64_t ip,
                               uint64_t period)
{
    const struct event *event = synthesis->events.instructions;
    const struct traced_thread *thread = core->thread;
    const bool branches = core->last.taken && ip == trace_range_last(&core->last);
    struct traced_sample *sample =
        add_sample(synthesis, core, event, ip, branches ? flow_of_range(&core->last) : 0);
    struct text *stacks = &synthesis->samples.stacks;
    synthesis->has_instruction_samples = true;
    sample->period = period;
    if (thread->calls)
        sample->chain_count = traced_thread_write_chain(thread, ip, synthesis->itrace.chain_depth,
                                                        synthesis->kernel_start, event->order, stacks);
    if (thread->ring && branch_ring_count(thread->ring)) {
        const size_t count = branch_ring_count(thread->ring);
        ARRAY_RESERVE(stacks, count * BRANCH_ENTRY_SIZE);
        branch_ring_encode(thread->ring, event->order, (uint8_t *)stacks->items + stacks->count, count);
        stacks->count += count * BRANCH_ENTRY_SIZE;
        sample->branch_count = (uint16_t)count;
    }
}

/* Makes the samples that fall in the last range, whose instructions have been counted. */
static void sample_range(struct synthesis *synthesis, struct trace_core *core)
{
    const uint64_t period = synthesis->itrace.period;
    const uint64_t space = aux_code_space(synthesis->code, core->origin.tid);
    struct trace_position position = {0};
    while (core->instructions >= period) {
        core->instructions -= period;
        const uint32_t index = core->last.range.count - 1 - (uint32_t)core->instructions;
        const uint64_t ip = trace_range_seek(&core->last, &position, index, &synthesis->code->memory, space);
        sample_instruction(synthesis, core, ip, period);
    }
}

static bool follows_system_call(struct synthesis *synthesis, const struct trace_core *core, uint64_t address,
                                enum arm_set set)
{
    struct trace_memory *memory = &synthesis->code->memory;
    struct decoder decoder = arm_decoder(set);
    const uint64_t site = address - instruction_alignment(decoder.set);
    const struct bytes code = memory->code(memory, aux_code_space(synthesis->code, core->origin.tid), site);
    struct instruction instruction;
    return instruction_decode(&decoder, code, site, &instruction) &&
           instruction.kind == INSTRUCTION_SYSTEM_CALL;
}

/* Applies the last range's taken branch to its thread's stacks. */
static inline void follow_branch(struct synthesis *synthesis, const struct trace_core *core, uint64_t to)
{
    const struct trace_element *last = &core->last;
    const uint64_t from = trace_range_last(last);
    if (core->thread->ring)
        branch_ring_push(core->thread->ring, (struct branch){.from = from, .to = to});
    if (core->thread->calls)
        traced_thread_follow(core->thread, synthesis->code, last, to);
}

/* `set` is that of the target. */
static inline void take_branch(struct synthesis *synthesis, const struct trace_core *core, uint64_t to,
                               enum arm_set set)
{
    follow_branch(synthesis, core, to);
    if (!synthesis->events.branches)
        return;
    flow_flags flags = flow_of_range(&core->last);
    if (UNLIKELY(flags & FLOW_INTERRUPT) && follows_system_call(synthesis, core, to, set))
        flags = FLOW_BRANCH | FLOW_RETURN | FLOW_SYSTEM_CALL;
    sample_branch(synthesis, core, trace_range_last(&core->last), to, flags);
}

/* `handler` is 0 if it is not traced. */
static void follow_exception(const struct trace_core *core, uint64_t handler)
{
    const struct entered_exception *exception = &core->exception;
    const bool is_call = exception->flags & FLOW_SYSTEM_CALL;
    const enum branch_type type = is_call ? BRANCH_SYSTEM_CALL : BRANCH_INTERRUPT;
    if (core->thread->ring)
        branch_ring_push(core->thread->ring,
                         (struct branch){.from = exception->from, .to = handler, .type = type});
    if (core->thread->calls)
        shadow_stack_exception(core->thread->calls, is_call ? exception->from : exception->return_address,
                               exception->return_address, handler);
}

static void pause_thread(const struct synthesis *synthesis, const struct trace_core *core,
                         enum thread_pause pause, uint64_t resume)
{
    struct traced_thread *thread = core->thread;
    thread->core = NULL;
    thread->pause = pause;
    thread->resume = resume;
    thread->in_exception = core->in_exception;
    thread->losses = synthesis->losses;
}

/* With branch stacks, a last sample keeps the branches that the next gap would drop. */
static void flush_branches(struct synthesis *synthesis, struct trace_core *core)
{
    if (!core->thread->ring)
        return;
    if (core->instructions)
        sample_instruction(synthesis, core, trace_range_last(&core->last), core->instructions);
    core->instructions = 0;
}

/* `to` is where execution went, or 0 if that is unknown. */
static void end_stretch(struct synthesis *synthesis, struct trace_core *core, enum thread_pause pause,
                        uint64_t to, bool is_sampled)
{
    if (!core->thread)
        return;
    if (pause != PAUSE_NO_CODE)
        flush_branches(synthesis, core);
    const struct trace_element *last = &core->last;
    const bool leaves = core->in_exception || last->taken;
    const flow_flags flags = core->in_exception ? core->exception.flags : flow_of_range(last);
    if (is_sampled)
        sample_branch(synthesis, core, trace_range_last(last), leaves ? to : 0,
                      flags | FLOW_BRANCH | FLOW_TRACE_END);

    /* Of branches that lead nowhere known, only a call leaves a stack that can be trusted. */
    if (core->in_exception)
        follow_exception(core, to);
    else if (last->taken && (to || flags & FLOW_CALL))
        follow_branch(synthesis, core, to);
    pause_thread(synthesis, core, pause, leaves ? to : trace_range_end(last));
    core->thread = NULL;
    core->in_exception = core->is_plain = false;
}

static void resume_thread(struct synthesis *synthesis, struct trace_core *core, uint64_t address)
{
    const uint64_t key = (uint32_t)core->context_tid;
    struct thread_entry *entry = traced_thread_table_intern(&synthesis->threads, &key, NULL);
    if (!entry->thread)
        entry->thread = traced_thread_create(&synthesis->itrace);
    struct traced_thread *thread = entry->thread;
    /* A CPU shows that it left a thread for an untraced kernel only when it next has something to trace. */
    if (thread->core && thread->core != core && thread->core->in_exception)
        end_stretch(synthesis, thread->core, PAUSE_FILTERED, 0, true);
    const struct address_space *maps = aux_code_maps(synthesis->code, core->context_tid);
    /* It may have run in trace that was lost, be another program by now, or seem to run on two CPUs. */
    if (thread->losses != synthesis->losses || thread->maps != maps || thread->core)
        thread->pause = PAUSE_LOSS;
    traced_thread_resume(thread, synthesis->code, address);
    thread->maps = maps;
    thread->core = core;
    core->thread = thread;
    core->origin.pid = aux_code_identify(synthesis->code, core->context_tid).pid;
    core->origin.tid = core->context_tid;
}

/* Settles whatever waited to learn that execution went on at `to`. */
static void complete_step(struct synthesis *synthesis, struct trace_core *core, uint64_t to, enum arm_set set)
{
    const struct entered_exception *exception = &core->exception;
    if (core->in_exception) {
        if (exception->hides_branch)
            sample_branch(synthesis, core, trace_range_last(&core->last), exception->from,
                          flow_of_range(&core->last));
        follow_exception(core, to);
        sample_branch(synthesis, core, exception->from, to, exception->flags);
    } else if (core->last.taken) {
        take_branch(synthesis, core, to, set);
    }
    core->in_exception = false;
}

/* Comes before a range that does not simply follow the last. */
static void arrive(struct synthesis *synthesis, struct trace_core *core, const struct trace_element *range)
{
    const uint64_t start = range->range.start;
    synthesis->has_ranges = core->is_plain = true;
    if (!core->thread) {
        resume_thread(synthesis, core, start);
        sample_branch(synthesis, core, 0, start, FLOW_BRANCH | FLOW_TRACE_BEGIN);
        return;
    }
    complete_step(synthesis, core, start, range->set);
    if (core->context_tid != core->origin.tid) {
        pause_thread(synthesis, core, PAUSE_SWITCH, start);
        resume_thread(synthesis, core, start);
    }
}

static void take_exception(struct synthesis *synthesis, struct trace_core *core,
                           const struct trace_exception *exception)
{
    if (!core->thread)
        return;
    const uint64_t address =
        exception->has_return_address ? exception->return_address : trace_range_end(&core->last);
    /* It can come at the target of a branch or of another exception, before anything has run there. */
    const bool is_nested = core->in_exception && exception->has_return_address;
    const bool after_branch = !core->in_exception && core->last.taken && exception->has_return_address;
    if (is_nested)
        complete_step(synthesis, core, address, core->last.set);
    else if (after_branch)
        follow_branch(synthesis, core, address);
    core->exception = (struct entered_exception){
        .from = is_nested || after_branch ? address : trace_range_last(&core->last),
        .return_address = address,
        .flags = flow_of_exception(&core->source->unit, exception->number, &core->last),
        .hides_branch = after_branch,
    };
    core->in_exception = true;
    core->is_plain = false;
}

static void note_missing_code(struct synthesis *synthesis, const struct trace_core *core, uint64_t address)
{
    const struct mapping *mapping =
        aux_code_mapping(synthesis->code, aux_code_maps(synthesis->code, core->context_tid), address);
    synthesis->gaps.first_missing = address;
    synthesis->gaps.first_missing_image = mapping ? mapping->range.image : NULL;
}

static void take_gap(struct synthesis *synthesis, struct trace_core *core, const struct trace_gap *gap)
{
    static const enum thread_pause pauses[GAP_CAUSE_COUNT] = {
        [GAP_TRACE_ON] = PAUSE_FILTERED, [GAP_OVERFLOW] = PAUSE_LOSS, [GAP_DAMAGE] = PAUSE_LOSS,
        [GAP_NO_CODE] = PAUSE_NO_CODE,   [GAP_NO_PATH] = PAUSE_LOSS,
    };
    const bool lacks_code = gap->cause == GAP_NO_CODE;
    if (!synthesis->gaps.counts[gap->cause]++ && lacks_code)
        note_missing_code(synthesis, core, gap->address);
    const bool is_fault = gap->cause == GAP_OVERFLOW || gap->cause == GAP_DAMAGE;
    const uint64_t ip = core->thread ? trace_range_last(&core->last) : 0;
    end_stretch(synthesis, core, pauses[gap->cause], lacks_code ? gap->address : 0, true);
    synthesis->losses += is_fault;
    if (is_fault && synthesis->itrace.errors)
        add_sample(synthesis, core, NULL, ip, 0)->cause = gap->cause;
}

static void take_other(struct synthesis *synthesis, struct trace_core *core,
                       const struct trace_element *element)
{
    if (element->kind == ELEMENT_GAP) {
        take_gap(synthesis, core, &element->gap);
    } else if (element->kind == ELEMENT_EXCEPTION) {
        take_exception(synthesis, core, &element->exception);
    } else if (element->kind == ELEMENT_CONTEXT) {
        core->context_tid = aux_code_context_thread(synthesis->code, &element->context, core->context_tid);
        core->is_plain &= core->context_tid == core->origin.tid;
    } else if (element->kind == ELEMENT_EXCEPTION_RETURN && !core->in_exception) {
        /* Outside A64, ordinary loads and branches can return from an exception. */
        core->last.last_kind = INSTRUCTION_EXCEPTION_RETURN;
        core->last.taken = true;
    }
}

/* Pushes the taken branches that lead to each of the ranges, if they are new enough to stay. */
static void note_branches(struct branch_ring *ring, const struct trace_element *before,
                          const struct trace_element *ranges, size_t count)
{
    size_t first = count - 1;
    for (size_t taken = 0; first && taken < ring->depth;)
        taken += ranges[--first].taken;
    for (size_t at = first; at < count; at++) {
        const struct trace_element *last = at ? &ranges[at - 1] : before;
        branch_ring_push_if(ring, last->taken, trace_range_last(last), ranges[at].range.start);
    }
}

/* Where only instructions are sampled, with no call chains, the ranges between two samples need no more than
 * counting and a place in the ring. Returns how many were skipped. */
static size_t skip_ranges(struct trace_core *core, const struct trace_element *elements, size_t count,
                          uint64_t period)
{
    uint64_t instructions = core->instructions;
    size_t at = 0;
    for (;
         at < count && elements[at].kind == ELEMENT_RANGE && instructions + elements[at].range.count < period;
         at++)
        instructions += elements[at].range.count;
    core->instructions = instructions;
    if (at && core->thread->ring)
        note_branches(core->thread->ring, &core->last, elements, at);
    if (at)
        core->last = elements[at - 1];
    return at;
}

/* Without timestamps, two CPUs' pieces can show one thread at once. Then neither can trust its stacks. */
static void reclaim_thread(struct synthesis *synthesis, struct trace_core *core)
{
    if (!core->thread || core->thread->core == core)
        return;
    core->thread->pause = PAUSE_LOSS;
    traced_thread_resume(core->thread, synthesis->code, 0);
    core->thread->core = core;
}

size_t synthesis_take(struct synthesis *synthesis, struct trace_core *core, struct trace_batch batch)
{
    const struct itrace *itrace = &synthesis->itrace;
    const uint64_t period = itrace->period ? itrace->period : UINT64_MAX;
    const bool only_counts = !synthesis->events.branches && !itrace->chain_depth;
    aux_code_enter(synthesis->code, core->fragment);
    reclaim_thread(synthesis, core);
    size_t at = 0;
    for (; at < batch.count && !traced_samples_are_full(&synthesis->samples); at++) {
        if (only_counts && core->is_plain)
            at += skip_ranges(core, batch.items + at, batch.count - at - 1, period);
        const struct trace_element *element = &batch.items[at];
        if (UNLIKELY(element->kind != ELEMENT_RANGE)) {
            take_other(synthesis, core, element);
            continue;
        }
        if (UNLIKELY(!core->is_plain))
            arrive(synthesis, core, element);
        else if (core->last.taken)
            take_branch(synthesis, core, element->range.start, element->set);
        core->last = *element;
        core->instructions += element->range.count;
        if (UNLIKELY(core->instructions >= period))
            sample_range(synthesis, core);
    }
    return at;
}

void synthesis_open_fragment(struct synthesis *synthesis, struct trace_core *core,
                             const struct fragment *fragment, const struct traced_cpu *source)
{
    core->fragment = fragment;
    core->source = source;
    core->context_tid = fragment->origin.tid;
    core->origin = (struct record_origin){fragment->origin.pid, fragment->origin.tid, source->cpu};
    synthesis->losses += fragment->truncated || fragment->overwritten || fragment->follows_loss;
}

void synthesis_close_fragment(struct synthesis *synthesis, struct trace_core *core, bool is_very_last)
{
    end_stretch(synthesis, core, PAUSE_FRAGMENT, 0, !is_very_last);
    synthesis->losses += core->fragment->truncated;
}
