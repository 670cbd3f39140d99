#include "record/emulator/plugin/block.h"

#include "base/arena.h"
#include "branch/filter.h"
#include "record/emulator/plugin/arm_state.h"
#include "record/emulator/plugin/guest.h"
#include "record/emulator/plugin/maps.h"

enum { SMALLEST_PAGE = 4096, MOST_HANDLERS = 256 };

/* QEMU translates in one thread at a time. Handlers are named from any. */
static struct arena arena;
static struct block *_Atomic newest;
static _Atomic uint64_t handlers[MOST_HANDLERS];
static atomic_size_t handler_count;

static bool is_handler(uint64_t address)
{
    for (size_t at = 0; at < MIN(handler_count, MOST_HANDLERS); at++)
        if (handlers[at] == address)
            return true;
    return false;
}

void blocks_note_handler(uint64_t address)
{
    if (is_handler(address))
        return;
    handlers[handler_count++ % MOST_HANDLERS] = address;
    for (struct block *block = newest; block; block = block->older)
        if (block->start == address)
            block->doubts |= DOUBT_HANDLER;
}

/* One of QEMU's instructions, decoded. */
struct step {
    struct instruction instruction;
    uint64_t address;
    bool turns_window; /* QEMU may spill or fill a register window for it, and start it anew */
};

static struct step decode_step(struct decoder *decoder, const struct qemu_plugin_insn *instruction)
{
    struct step step = {.address = qemu_plugin_insn_vaddr(instruction)};
    const size_t size = qemu_plugin_insn_size(instruction);
    if (!size) { /* a routine of the kernel's, such as Arm's __kuser_get_tls, which QEMU does in one go */
        step.instruction = (struct instruction){.length = 1, .kind = INSTRUCTION_RETURN};
        return step;
    }
    uint8_t copy[LONGEST_INSTRUCTION];
    struct bytes code = {qemu_plugin_insn_haddr(instruction), sizeof copy};
    if (!code.data || SMALLEST_PAGE - step.address % SMALLEST_PAGE < sizeof copy)
        code = (struct bytes){copy, guest_read(step.address, copy, sizeof copy)};
    step.turns_window = decoder->set->turns_window && decoder->set->turns_window(code);
    if (!instruction_decode(decoder, code, step.address, &step.instruction))
        step.instruction.length = (uint8_t)size;
    return step;
}

static bool runs_slot(const struct instruction *instruction)
{
    return instruction->delay_slot && (instruction->conditional || !instruction->annul);
}

/* Fills in what follows from the step that decides where the block goes on. */
static void set_exit(struct block *block, const struct step *step)
{
    const struct instruction *instruction = &step->instruction;
    block->instruction = *instruction;
    block->has_branch = instruction_is_user_branch(instruction);
    const bool can_fall = !block->has_branch || instruction->conditional;
    block->fall_through = can_fall ? instruction_fall_through(instruction, step->address) : NO_ADDRESS;
    block->target = instruction_has_target(instruction) ? instruction->target : NO_ADDRESS;
    block->is_indirect = block->has_branch && !instruction_has_target(instruction);
    block->branch = (struct branch){.from = step->address, .type = branch_type_of(instruction)};

    const uint64_t filter = guest.settings.branch_filter;
    const bool wants_calls = filter & PERF_SAMPLE_BRANCH_CALL_STACK;
    if (filter & PERF_SAMPLE_BRANCH_PRIV_SAVE)
        block->branch.privilege = PRIVILEGE_USER;
    block->is_kept = block->has_branch && filter && !wants_calls &&
                     branch_filter_keeps(filter, branch_classes_of_instruction(instruction), &block->branch);
    block->moves_stack = block->has_branch && instruction->kind != INSTRUCTION_JUMP &&
                         (guest.settings.chain_depth || wants_calls);
}

/* For a block that ends between a branch and its delay slot. With `annul`, the slot runs only on the way to
 * the target. */
static void await_slot(struct block *block, const struct step *branch)
{
    static const uint8_t slot_length = sizeof(uint32_t);
    struct block *after = ARENA_NEW(&arena, struct block);
    after->start = branch->address + slot_length;
    after->count = 1;
    after->lengths = &slot_length;
    set_exit(after, branch);
    (branch->instruction.annul ? after : block)->fall_through = NO_ADDRESS;
    block->target = NO_ADDRESS;
    block->is_indirect = false;
    block->after_slot = after;
}

static bool ends_block(const struct instruction *instruction)
{
    return instruction->kind != INSTRUCTION_PLAIN || instruction->annul;
}

/* Makes a block of the first of `count` steps. The slot of a `return` is left to the next block, whose start
 * then proves that the window has turned. */
static struct block *make_block(const struct step *steps, size_t count)
{
    size_t last = 0;
    while (last + 1 < count && !ends_block(&steps[last].instruction))
        last++;
    const struct step *exit = &steps[last];
    const bool has_slot = runs_slot(&exit->instruction);
    const bool takes_slot = has_slot && last + 1 < count && !exit->turns_window && !exit->instruction.annul;

    struct block *block = ARENA_NEW(&arena, struct block);
    block->start = steps->address;
    block->catcher = catchers_find(block->start);
    block->count = (uint16_t)(last + 1 + takes_slot);
    block->doubts = steps->turns_window ? DOUBT_RESTART : 0;
    uint8_t *lengths = arena_allocate(&arena, block->count);
    for (size_t at = 0; at < block->count; at++)
        lengths[at] = steps[at].instruction.length;
    block->lengths = lengths;
    set_exit(block, exit);
    if (has_slot && !takes_slot)
        await_slot(block, exit);
    block->older = newest;
    newest = block;
    if (is_handler(block->start))
        block->doubts |= DOUBT_HANDLER;
    return block;
}

/* A delay slot is a block of its own, also where QEMU goes on because the branch leads just past it. */
static bool is_in_slot(struct decoder decoder, uint64_t address)
{
    uint8_t code[sizeof(uint32_t)];
    struct instruction before;
    return decoder.set->has_delay_slots &&
           instruction_decode(&decoder,
                              (struct bytes){code, guest_read(address - sizeof code, code, sizeof code)}, 0,
                              &before) &&
           runs_slot(&before);
}

void blocks_translate(struct qemu_plugin_tb *translation, callback_chooser *choose)
{
    static ARRAY(struct step) steps;
    const size_t count = qemu_plugin_tb_n_insns(translation);
    if (!count)
        return;
    const struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(translation, 0);
    if (!newest)
        guest.base = (uintptr_t)qemu_plugin_insn_haddr(first) - (uintptr_t)qemu_plugin_insn_vaddr(first);
    maps_note_code(qemu_plugin_insn_vaddr(first));

    const bool is_arm = guest.arch->thumb_bit;
    struct decoder decoder =
        is_arm ? arm_state_of(translation) : decoder_for(guest.arch, guest.target->order);
    steps.count = 0;
    for (size_t at = 0; at < count; at++)
        ARRAY_PUSH(&steps, decode_step(&decoder, qemu_plugin_tb_get_insn(translation, at)));
    if (is_arm)
        arm_state_note(decoder, &ARRAY_LAST(&steps).instruction, ARRAY_LAST(&steps).address);

    for (size_t at = 0; at < count;) {
        struct block *block =
            make_block(steps.items + at, !at && is_in_slot(decoder, steps.items[0].address) ? 1 : count - at);
        if (at)
            qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(translation, at), choose(block),
                                                   QEMU_PLUGIN_CB_NO_REGS, block);
        else
            qemu_plugin_register_vcpu_tb_exec_cb(translation, choose(block), QEMU_PLUGIN_CB_NO_REGS, block);
        at += block->count;
    }
}
