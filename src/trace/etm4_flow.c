#include "trace/etm4_flow.h"

#define IDR2_WAITS_ARE_WAYPOINTS (UINT32_C(1) << 31)

struct etm4_flow etm4_flow_for(const struct trace_unit *unit, struct blocks *blocks,
                               struct trace_memory *memory, struct trace_elements *output)
{
    const int rules = (unit->idr2 & IDR2_WAITS_ARE_WAYPOINTS ? RULE_WAITS_ARE_WAYPOINTS : 0) |
                      (unit->control & TRCCONFIGR_RETURN_STACK ? RULE_RETURN_STACK : 0) |
                      (unit->protocol == PROTOCOL_ETE ? RULE_IMPLIED_EXCEPTION_RETURN : 0);
    return (struct etm4_flow){
        .blocks = blocks,
        .memory = memory,
        .output = output,
        .view = blocks_view(blocks, memory->space(memory, &(struct trace_context){0}), (unsigned)rules),
    };
}

static void emit(struct etm4_flow *flow, struct trace_element element)
{
    ARRAY_PUSH(flow->output, element);
}

static void release_block(struct etm4_flow *flow)
{
    if (!flow->block)
        return;
    const struct trace_element *range = &flow->blocks->ranges[flow->block];
    flow->address = range->range.start;
    flow->set = range->set;
    flow->block = NO_BLOCK;
}

void etm4_flow_forget_blocks(struct etm4_flow *flow)
{
    release_block(flow);
    blocks_deinit(flow->blocks);
    blocks_init(flow->blocks);
    flow->view = blocks_view(flow->blocks, flow->view.space, flow->view.rules);
}

static void lose_place(struct etm4_flow *flow)
{
    flow->place = PLACE_UNKNOWN;
    flow->block = NO_BLOCK;
}

static void clear_returns(struct etm4_flow *flow)
{
    flow->returns.count = 0;
    flow->has_link = false;
}

/* The code that is missed may call and return, so the return stack is unknown after it. */
static void miss_code(struct etm4_flow *flow, uint64_t address)
{
    trace_elements_add_gap(flow->output, GAP_NO_CODE, address);
    lose_place(flow);
    clear_returns(flow);
}

void etm4_flow_break(struct etm4_flow *flow, enum trace_gap_cause cause)
{
    trace_elements_add_gap(flow->output, cause, 0);
    lose_place(flow);
    clear_returns(flow);
    flow->waiting_q = 0;
}

static void push_return(struct etm4_flow *flow, struct etm4_address address)
{
    struct return_stack *stack = &flow->returns;
    if (flow->returns_paused)
        return;
    stack->top = (stack->top + 1) % RETURN_STACK_DEPTH;
    stack->entries[stack->top] = address;
    stack->count = MIN(stack->count + 1, RETURN_STACK_DEPTH);
}

static enum arm_set set_at(const struct etm4_flow *flow, struct etm4_address address)
{
    if (flow->is_64_bit)
        return ARM_A64;
    return address.thumb ? ARM_T32 : ARM_A32;
}

static uint64_t value_of(const struct etm4_flow *flow, struct etm4_address address)
{
    return flow->is_64_bit ? address.value : address.value & UINT32_MAX;
}

static void go_to(struct etm4_flow *flow, struct etm4_address address)
{
    flow->place = PLACE_KNOWN;
    flow->block = NO_BLOCK;
    flow->address = address.value;
    flow->set = set_at(flow, address);
    if (UNLIKELY(flow->has_link)) {
        flow->has_link = false;
        push_return(flow, flow->link);
    }
}

static void pop_return(struct etm4_flow *flow)
{
    struct return_stack *stack = &flow->returns;
    if (!stack->count) {
        etm4_flow_break(flow, GAP_NO_PATH);
        return;
    }
    const struct etm4_address address = stack->entries[stack->top];
    stack->top = (stack->top + RETURN_STACK_DEPTH - 1) % RETURN_STACK_DEPTH;
    stack->count--;
    go_to(flow, address);
}

/* Brings the address up to date before a step, and tells whether it could. */
static bool find_place(struct etm4_flow *flow)
{
    release_block(flow);
    if (UNLIKELY(flow->waiting_q))
        etm4_flow_break(flow, GAP_NO_PATH);
    if (flow->place == PLACE_RETURNED)
        pop_return(flow);
    if (!flow->is_64_bit)
        flow->address &= UINT32_MAX;
    return flow->place == PLACE_KNOWN && flow->has_context;
}

/* Moves on from a range that is out. Returns whether that did nothing but change the address. */
static inline bool leave(struct etm4_flow *flow, const struct trace_element *range,
                         const struct block_ending *ending)
{
    const enum instruction_kind kind = range->last_kind;
    flow->block = NO_BLOCK;
    flow->address = trace_range_end(range);
    flow->set = range->set;
    if (!range->taken && ending->cut_short) {
        miss_code(flow, flow->address);
        return false;
    }
    if (!range->taken)
        return true;
    const bool stacks = flow->view.rules & RULE_RETURN_STACK;
    const struct etm4_address link = {flow->address, range->set == ARM_T32};
    if (kind == INSTRUCTION_JUMP || kind == INSTRUCTION_CALL) {
        flow->address = ending->target;
        flow->set = ending->target_set;
        if (!stacks || kind == INSTRUCTION_JUMP)
            return true;
        push_return(flow, link);
        return false;
    }
    flow->place = PLACE_RETURNED;
    flow->has_link = stacks && kind == INSTRUCTION_INDIRECT_CALL;
    flow->link = link;
    if (UNLIKELY(kind == INSTRUCTION_EXCEPTION_RETURN) && flow->view.rules & RULE_IMPLIED_EXCEPTION_RETURN)
        emit(flow, (struct trace_element){.kind = ELEMENT_EXCEPTION_RETURN});
    return false;
}

static inline uint32_t find_block(struct etm4_flow *flow)
{
    return blocks_find(flow->blocks, &flow->view, flow->address, flow->set, flow->memory);
}

static inline uint32_t enter(struct etm4_flow *flow)
{
    if (!find_place(flow))
        return NO_BLOCK;
    const uint32_t block = find_block(flow);
    if (UNLIKELY(!block))
        miss_code(flow, flow->address);
    return block;
}

void etm4_flow_atoms(struct etm4_flow *flow, uint64_t bits, size_t count)
{
    struct trace_elements *output = flow->output;
    while (count) {
        uint32_t next = flow->block ? flow->block : enter(flow);
        if (!next)
            return;
        ARRAY_RESERVE(output, count);
        const struct block_links *links = flow->blocks->links;
        const struct trace_element *ranges = flow->blocks->ranges;
        struct trace_element *to = output->items + output->count;
        uint32_t block;
        bool executed;
        do { /* nearly all of a trace is decoded here */
            block = next;
            executed = bits & 1;
            bits >>= 1;
            next = links[block].next[executed];
            *to = ranges[block];
            to++->taken = ranges[block].taken & executed;
        } while (--count && next);
        output->count = (size_t)(to - output->items);
        if (!next && leave(flow, &to[-1], &flow->blocks->endings[block])) {
            next = find_block(flow);
            flow->blocks->links[block].next[executed] = next;
        }
        flow->block = next;
    }
}

static void start_walk(struct code_walk *walk, const struct etm4_flow *flow)
{
    code_walk_start(walk, flow->memory, flow->view.space, flow->address, flow->set);
}

static void finish_walk(struct etm4_flow *flow, const struct code_walk *walk, bool executed)
{
    const struct trace_element range = code_walk_range(walk, executed);
    const struct block_ending ending = block_ending_of(walk);
    if (!code_walk_count(walk)) {
        miss_code(flow, range.range.start);
        return;
    }
    emit(flow, range);
    leave(flow, &range, &ending);
}

/* The instructions of a Q element make a range if none but the last can have been a branch. */
static void follow_q(struct etm4_flow *flow, uint32_t count, struct etm4_address after)
{
    if (!find_place(flow))
        return;
    struct code_walk walk;
    start_walk(&walk, flow);
    while (code_walk_count(&walk) < count && !is_traced_branch(walk.last.kind) && code_walk_step(&walk))
        continue;
    const bool falls_through = code_walk_address(&walk) == value_of(flow, after);
    if (walk.cut_short)
        miss_code(flow, code_walk_address(&walk));
    else if (!count || code_walk_count(&walk) < count || !(falls_through || is_traced_branch(walk.last.kind)))
        etm4_flow_break(flow, GAP_NO_PATH);
    else
        finish_walk(flow, &walk, !falls_through || !walk.last.conditional);
}

void etm4_flow_address(struct etm4_flow *flow, struct etm4_address address)
{
    if (UNLIKELY(flow->waiting_q)) {
        const uint32_t count = flow->waiting_q;
        flow->waiting_q = 0;
        follow_q(flow, count, address);
    }
    go_to(flow, address);
    flow->returns_paused = false;
}

static void apply_q(struct etm4_flow *flow, const struct etm4_event *event)
{
    if (event->has_address) {
        follow_q(flow, event->number, event->address);
        etm4_flow_address(flow, event->address);
    } else if (!event->number) {
        etm4_flow_break(flow, GAP_NO_PATH);
    } else if (find_place(flow)) {
        flow->waiting_q = event->number;
    }
}

/* Adds the instructions that start below `end`. None but the last can be a taken branch. */
static void run_until(struct etm4_flow *flow, uint64_t end, bool executed)
{
    if (!find_place(flow) || flow->address >= end)
        return;
    struct code_walk walk;
    start_walk(&walk, flow);
    while (code_walk_address(&walk) < end && code_walk_step(&walk))
        continue;
    finish_walk(flow, &walk, executed && !walk.cut_short);
}

static void apply_source_address(struct etm4_flow *flow, struct etm4_address source)
{
    const uint64_t address = value_of(flow, source);
    if (!find_place(flow) || flow->address > address)
        go_to(flow, source);
    run_until(flow, address + 1, true);
}

static void apply_exception(struct etm4_flow *flow, const struct etm4_event *event)
{
    /* On a microcontroller such an address says that one handler follows another. */
    const uint64_t tail_chain = 0xfffffffe;
    const uint64_t address = value_of(flow, event->address);
    if (event->has_address && event->address_is_target)
        etm4_flow_address(flow, event->address);
    if (event->has_address && address != tail_chain)
        run_until(flow, address, false);
    emit(flow, (struct trace_element){.kind = ELEMENT_EXCEPTION,
                                      .exception = {address, event->number, event->has_address}});
    lose_place(flow);
    if (event->has_address && address != tail_chain)
        go_to(flow, event->address);
}

static void apply_context(struct etm4_flow *flow, const struct trace_context *context)
{
    release_block(flow);
    flow->has_context = true;
    flow->is_64_bit = context->is_64_bit;
    flow->set = set_at(flow, (struct etm4_address){.thumb = flow->set == ARM_T32});
    flow->view = blocks_view(flow->blocks, flow->memory->space(flow->memory, context), flow->view.rules);
    emit(flow, (struct trace_element){.kind = ELEMENT_CONTEXT, .context = *context});
}

static void apply_trace_info(struct etm4_flow *flow)
{
    if (flow->place == PLACE_RETURNED && flow->returns.count)
        pop_return(flow);
    else if (flow->place == PLACE_RETURNED)
        lose_place(flow);
    clear_returns(flow);
    flow->returns_paused = true;
}

void etm4_flow_apply(struct etm4_flow *flow, const struct etm4_event *event)
{
    switch (event->kind) {
    case ETM4_ATOMS:
        etm4_flow_atoms(flow, event->atoms.bits, event->atoms.count);
        break;
    case ETM4_EXCEPTION:
        apply_exception(flow, event);
        break;
    case ETM4_SOURCE_ADDRESS:
        apply_source_address(flow, event->address);
        break;
    case ETM4_Q:
        apply_q(flow, event);
        break;
    case ETM4_SILENT_STEP:
        break;
    case ETM4_ADDRESS:
        etm4_flow_address(flow, event->address);
        break;
    case ETM4_CONTEXT:
        apply_context(flow, &event->context);
        break;
    case ETM4_TIMESTAMP:
        emit(flow, (struct trace_element){.kind = ELEMENT_TIMESTAMP, .timestamp = event->timestamp});
        break;
    case ETM4_EXCEPTION_RETURN:
        emit(flow, (struct trace_element){.kind = ELEMENT_EXCEPTION_RETURN});
        break;
    case ETM4_TRACE_INFO:
        apply_trace_info(flow);
        break;
    case ETM4_TRACE_ON:
    case ETM4_DISCARD:
        etm4_flow_break(flow, GAP_TRACE_ON);
        break;
    case ETM4_OVERFLOW:
        etm4_flow_break(flow, GAP_OVERFLOW);
        break;
    }
}
