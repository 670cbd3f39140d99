#include "resolve/stack.h"

#include <string.h>

#include "resolve/locator_map.h"

/* Addresses and markers, as recorded. */
struct chain {
    const uint8_t *data;
    size_t length;
    enum byte_order order;
};

void stack_builder_deinit(struct stack_builder *builder)
{
    ARRAY_FREE(&builder->stack);
    ARRAY_FREE(&builder->last_stack);
    ARRAY_FREE(&builder->waiting);
    if (builder->unwinder)
        unwinder_destroy(builder->unwinder);
}

static struct chain chain_of(struct bytes bytes, enum byte_order order)
{
    return (struct chain){bytes.data, bytes.size / sizeof(uint64_t), order};
}

static inline uint64_t chain_at(struct chain chain, size_t at)
{
    return load_u64(chain.data + at * sizeof(uint64_t), chain.order);
}

static inline bool is_marker(uint64_t word)
{
    return word >= (uint64_t)PERF_CONTEXT_MAX;
}

/* Returns false where the addresses end: at the cookie of a deferred chain, or at a marker that means
 * nothing. */
static bool follow_marker(uint64_t marker, enum cpu_mode *mode)
{
    switch (marker) {
    case (uint64_t)PERF_CONTEXT_KERNEL:
        *mode = MODE_KERNEL;
        return true;
    case (uint64_t)PERF_CONTEXT_USER:
        *mode = MODE_USER;
        return true;
    case (uint64_t)PERF_CONTEXT_HV:
        *mode = MODE_HYPERVISOR;
        return true;
    case (uint64_t)PERF_CONTEXT_GUEST:
    case (uint64_t)PERF_CONTEXT_GUEST_KERNEL:
        *mode = MODE_GUEST_KERNEL;
        return true;
    case (uint64_t)PERF_CONTEXT_GUEST_USER:
        *mode = MODE_GUEST_USER;
        return true;
    default:
        return false;
    }
}

/* Frames are found in two steps, so that the cache misses of one stack overlap. */
static inline struct waiting_address fetch(const struct frames *frames, const struct mapping *mapping,
                                           enum cpu_mode mode, uint64_t address, enum address_role role)
{
    const struct site site = frames_site(frames, mapping, mode, address, role);
    __builtin_prefetch(frames_shortcuts_for(frames, site));
    return (struct waiting_address){address, site};
}

static void queue(struct stack_builder *builder, enum cpu_mode mode, uint64_t address, enum address_role role)
{
    const struct mapping *mapping = locator_find_mapping(builder->locator, mode, address);
    ARRAY_PUSH(&builder->waiting, fetch(builder->frames, mapping, mode, address, role));
}

/* Moves the waiting addresses to the stack. Returns where that of number `wanted` starts there. */
static size_t push_waiting(struct stack_builder *builder, size_t wanted)
{
    const struct waiting_address *waiting = builder->waiting.items;
    const size_t count = builder->waiting.count;
    struct stack stack = builder->stack;
    size_t start = stack.count;
    for (size_t at = 0; at < count; at++) {
        stack_push(&stack, waiting[at].address, frames_at(builder->frames, waiting[at].site));
        start = at < wanted ? stack.count : start;
    }
    builder->stack = stack;
    builder->waiting.count = 0;
    return start;
}

static void finish_unwound(struct stack_builder *builder, enum stack_end end)
{
    builder->tally.ends[end]++;
    if (end == STACK_COMPLETE)
        return;
    if (!builder->truncated)
        builder->truncated =
            frames_find(builder->frames, builder->locator, MODE_USER, CHAIN_TRUNCATED, ADDRESS_EXACT);
    ARRAY_PUSH(&builder->stack, (struct stack_entry){0, builder->truncated});
}

static struct unwinder *unwinder_of(struct stack_builder *builder)
{
    if (UNLIKELY(!builder->unwinder))
        builder->unwinder = unwinder_create();
    return builder->unwinder;
}

static struct thread_state state_of(const struct stack_builder *builder, const struct sample *sample)
{
    return (struct thread_state){.arch = builder->arch,
                                 .order = sample->event->order,
                                 .registers = sample->fields.user_registers,
                                 .stack = sample->fields.user_stack};
}

/* Adds the exact user address at `at` and the first few after it. Returns how many of the chain it took. */
static size_t add_repaired(struct stack_builder *builder, const struct sample *sample, struct chain chain,
                           size_t at)
{
    struct chain_start start = {0};
    while (start.count < CHAIN_START_LENGTH && at < chain.length && !is_marker(chain_at(chain, at)))
        start.addresses[start.count++] = chain_at(chain, at++);
    const struct thread_state state = state_of(builder, sample);
    struct locator_map map = locator_map_of(builder->locator);
    const struct chain_start repaired = unwinder_repair_chain(unwinder_of(builder), &state, &map.map, start);
    for (size_t index = 0; index < repaired.count; index++) {
        const bool is_added = index == 1 && repaired.count > start.count; /* and so shown as if unwound */
        queue(builder, MODE_USER, repaired.addresses[index] - is_added,
              index && !is_added ? ADDRESS_RETURN : ADDRESS_EXACT);
    }
    return start.count;
}

/* The outer end of a chain, where the last stack has the same addresses. */
struct shared_end {
    size_t in_chain; /* where it starts */
    size_t in_last_stack;
};

static struct shared_end find_shared_end(const struct stack_builder *builder, struct chain chain)
{
    const struct stack_entry *last = builder->last_stack.items;
    const size_t start = builder->last_callers.start;
    size_t at = chain.length;
    size_t entry = builder->last_callers.end;
    for (; entry > start && at > 1 && last[entry - 1].address == chain_at(chain, at - 1); at--) {
        const uint64_t address = last[--entry].address;
        while (entry > start && last[entry - 1].address == address && last[entry - 1].frame->inlined)
            entry--;
    }
    return (struct shared_end){at, entry};
}

/* Whether the addresses still mean what they meant in the last stack. */
static bool can_share(const struct stack_builder *builder, enum cpu_mode mode)
{
    const struct callers *last = &builder->last_callers;
    const struct locator *locator = builder->locator;
    return last->mode == mode && last->in_kernel == locator->in_kernel && last->space &&
           last->space == locator_space(locator, mode) &&
           address_space_is_steady_since(last->space, MIN(last->moment, locator->moment));
}

static void add_shared_end(struct stack_builder *builder, struct shared_end shared)
{
    struct stack *stack = &builder->stack;
    const size_t count = builder->last_callers.end - shared.in_last_stack;
    ARRAY_RESERVE(stack, count);
    memcpy(stack->items + stack->count, builder->last_stack.items + shared.in_last_stack,
           count * sizeof *stack->items);
    stack->count += count;
}

static inline bool is_address_in(const struct image_mapping *range, uint64_t word)
{
    return word - range->start < range->end - range->start && !is_marker(word) && word != CHAIN_TRUNCATED;
}

/* Queues the address at `at`, and the callers before `end` that directly follow it in the same map. Returns
 * the position after them. */
static inline size_t queue_run(struct stack_builder *builder, struct chain chain, size_t at, size_t end,
                               enum cpu_mode mode, enum address_role role)
{
    const uint64_t first = chain_at(chain, at++);
    bool is_plain;
    const struct mapping *mapping = locator_search(builder->locator, mode, first, &is_plain);
    ARRAY_PUSH(&builder->waiting, fetch(builder->frames, mapping, mode, first, role));
    if (!is_plain)
        return at;
    const struct mapping map = {.range = mapping->range}; /* the copies stay in registers */
    const struct frames frames = *builder->frames;
    if (builder->sparse && first) {
        while (at < end && is_address_in(&map.range, chain_at(chain, at)))
            at++;
        return at;
    }
    ARRAY_RESERVE(&builder->waiting, end - at);
    struct waiting_address *next = builder->waiting.items + builder->waiting.count;
    for (; at < end && is_address_in(&map.range, chain_at(chain, at)); at++)
        *next++ = fetch(&frames, &map, mode, chain_at(chain, at), ADDRESS_RETURN);
    builder->waiting.count = (size_t)(next - builder->waiting.items);
    return at;
}

/* The chain starts in `mode` unless its markers say otherwise. */
static void add_chain(struct stack_builder *builder, const struct sample *sample, struct chain chain,
                      enum cpu_mode mode, bool needs_repair)
{
    struct locator *locator = builder->locator;
    const struct shared_end shared = find_shared_end(builder, chain);
    enum address_role role = ADDRESS_EXACT;
    size_t exact_count = 0; /* of the waiting addresses, up to the last that is no caller */
    bool shares = false;
    for (size_t at = 0; at < chain.length;) {
        if (UNLIKELY(is_marker(chain_at(chain, at)))) {
            if (!follow_marker(chain_at(chain, at++), &mode))
                break;
            role = ADDRESS_EXACT;
            exact_count = builder->waiting.count;
            continue;
        }
        if (role == ADDRESS_RETURN && at == shared.in_chain && (shares = can_share(builder, mode)))
            break;
        if (UNLIKELY(needs_repair) && role == ADDRESS_EXACT && mode == MODE_USER) {
            at += add_repaired(builder, sample, chain, at);
            exact_count = builder->waiting.count;
        } else {
            exact_count = role == ADDRESS_EXACT ? builder->waiting.count + 1 : exact_count;
            at = queue_run(builder, chain, at, at < shared.in_chain ? shared.in_chain : chain.length, mode,
                           role);
        }
        role = ADDRESS_RETURN;
    }
    const size_t first_caller = push_waiting(builder, exact_count);
    if (shares)
        add_shared_end(builder, shared);
    builder->callers =
        (struct callers){first_caller, builder->stack.count, locator_space(locator, mode), locator->moment,
                         mode,         locator->in_kernel};
}

/* Whether the recorder unwound the chain, and if so how that ended. */
static bool has_end_mark(struct chain chain, enum stack_end *end)
{
    if (chain.length < 2 || is_marker(chain_at(chain, chain.length - 2)))
        return false;
    const uint64_t last = chain_at(chain, chain.length - 1);
    const bool is_truncated = last - CHAIN_TRUNCATED < STACK_END_COUNT;
    *end = is_truncated ? (enum stack_end)(last - CHAIN_TRUNCATED) : STACK_COMPLETE;
    return is_truncated || last == (uint64_t)PERF_CONTEXT_USER;
}

static void add_recorded(struct stack_builder *builder, const struct sample *sample, struct chain chain,
                         enum cpu_mode mode)
{
    enum stack_end end;
    if (has_end_mark(chain, &end)) {
        chain.length--;
        add_chain(builder, sample, chain, mode, false);
        finish_unwound(builder, end);
        return;
    }
    const struct register_facts *facts = builder->arch ? builder->arch->registers : NULL;
    const enum chain_link link = facts ? facts->kernel_link : LINK_IGNORED;
    const bool is_kernels = !sample->event->attr.exclude_callchain_user;
    add_chain(builder, sample, chain, mode,
              is_kernels &&
                  (link == LINK_INCLUDED || (link == LINK_OMITTED && sample->fields.user_registers.abi)));
}

/* The index of the first user address, or the length. */
static size_t find_user_part(struct chain chain, enum cpu_mode mode)
{
    for (size_t at = 0; at < chain.length; at++) {
        const uint64_t word = chain_at(chain, at);
        if (is_marker(word) ? !follow_marker(word, &mode) : mode == MODE_USER)
            return at;
    }
    return chain.length;
}

/* Returns false, and adds nothing, for a sample that has no registers or whose chain has the callers. */
static bool add_unwound(struct stack_builder *builder, const struct sample *sample, struct chain chain)
{
    const size_t user_part = find_user_part(chain, sample->fields.mode);
    if (chain.length - user_part > 1)
        return false;
    const struct thread_state state = state_of(builder, sample);
    struct locator_map map = locator_map_of(builder->locator);
    const struct unwound_stack unwound = unwinder_run(unwinder_of(builder), &state, &map.map);
    if (!unwound.count)
        return false;

    chain.length = user_part;
    add_chain(builder, sample, chain, sample->fields.mode, false);
    if (!builder->stack.count && sample->fields.mode == MODE_KERNEL)
        queue(builder, MODE_KERNEL, sample->fields.ip, ADDRESS_EXACT);
    /* As perf does, show the last byte of each call in place of its return address. */
    for (const struct unwound_frame *frame = unwound.frames; frame != unwound.frames + unwound.count; frame++)
        queue(builder, MODE_USER, frame->address - !frame->exact, ADDRESS_EXACT);
    push_waiting(builder, 0);
    finish_unwound(builder, unwound.end);
    return true;
}

void stack_build(struct stack_builder *builder, struct sample *sample, struct bytes user_chain)
{
    const struct event *event = sample->event;
    const struct chain chain = chain_of(sample->fields.chain, event->order);
    const struct stack spare = builder->last_stack;
    builder->last_stack = builder->stack;
    builder->last_callers = builder->callers;
    builder->stack = (struct stack){spare.items, 0, spare.capacity};
    const bool may_unwind = event_has_stack_copies(event) && !user_chain.size && !builder->chains_only;
    if (!may_unwind || !add_unwound(builder, sample, chain)) {
        add_recorded(builder, sample, chain, sample->fields.mode);
        if (user_chain.size)
            add_recorded(builder, sample, chain_of(user_chain, event->order), MODE_USER);
    }
    sample->stack = builder->stack.items;
    sample->depth = builder->stack.count;
}
