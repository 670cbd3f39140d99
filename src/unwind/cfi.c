/* Turns what libdw says about one address into a rule. */
#include "unwind/cfi.h"

#include <dwarf.h>

#include "base/memory.h"
#include "library/dw.h"

struct compiler {
    Dwarf_Frame *frame;
    const struct register_facts *facts;
    struct arena *arena;
    struct rule_draft draft;
};

struct operations {
    Dwarf_Op *items;
    size_t count;
};

static bool fits_offset(uint64_t value)
{
    return (int64_t)value == (int32_t)value;
}

static size_t branch_target(struct operations operations, const Dwarf_Op *branch)
{
    enum { BRANCH_SIZE = 3 };
    const uint64_t target = branch->offset + BRANCH_SIZE + (uint64_t)(int16_t)branch->number;
    size_t at = 0;
    while (at < operations.count && operations.items[at].offset != target)
        at++;
    return at;
}

static struct operation compile_operation(const struct register_facts *facts, struct operations operations,
                                          const Dwarf_Op *source)
{
    const uint8_t code = source->atom;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        return (struct operation){DW_OP_constu, 0, (uint64_t)code - DW_OP_lit0};
    if (code >= DW_OP_const1u && code <= DW_OP_consts)
        return (struct operation){DW_OP_constu, 0, source->number};
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return (struct operation){DW_OP_bregx, register_from_dwarf(facts, (uint64_t)code - DW_OP_breg0),
                                  source->number};
    if (code == DW_OP_bregx || code == DW_OP_regx)
        return (struct operation){DW_OP_bregx, register_from_dwarf(facts, source->number),
                                  code == DW_OP_bregx ? source->number2 : 0};
    if (code == DW_OP_skip || code == DW_OP_bra)
        return (struct operation){code, 0, branch_target(operations, source)};
    return (struct operation){code, 0, source->number};
}

static struct expression compile_expression(const struct compiler *compiler, struct operations operations)
{
    struct operation *compiled = arena_allocate(compiler->arena, operations.count * sizeof *compiled);
    for (size_t at = 0; at < operations.count; at++)
        compiled[at] = compile_operation(compiler->facts, operations, &operations.items[at]);
    return (struct expression){compiled, operations.count};
}

static bool compile_frame_address(struct compiler *compiler)
{
    struct operations operations;
    if (dwarf_frame_cfa(compiler->frame, &operations.items, &operations.count) != 0 || !operations.count)
        return false;
    struct rule *rule = &compiler->draft.rule;
    const Dwarf_Op *first = operations.items;
    if (operations.count == 1 && first->atom == DW_OP_bregx && fits_offset(first->number2)) {
        rule->base = register_from_dwarf(compiler->facts, first->number);
        rule->offset = (int32_t)first->number2;
    } else {
        struct expression *expression = ARENA_NEW(compiler->arena, struct expression);
        *expression = compile_expression(compiler, operations);
        rule->frame_address = expression;
    }
    return true;
}

/* Whether the expression is the frame address plus a constant. */
static bool is_offset(const Dwarf_Op *items, size_t count, int32_t *offset)
{
    const bool adds = count == 2 && items[1].atom == DW_OP_plus_uconst && fits_offset(items[1].number);
    *offset = adds ? (int32_t)items[1].number : 0;
    return (adds || count == 1) && items[0].atom == DW_OP_call_frame_cfa;
}

static void compile_register(struct compiler *compiler, uint8_t number, struct operations operations)
{
    struct rule_draft *draft = &compiler->draft;
    const uint8_t last = operations.items[operations.count - 1].atom;
    int32_t offset;
    const bool from_frame =
        is_offset(operations.items, operations.count - (last == DW_OP_stack_value), &offset);

    /* The frame address gives the stack pointer, and libdw's default for it knows of no bias. */
    if (number == compiler->facts->stack_pointer && from_frame && draft->rule.kind != RULE_SIGNAL)
        return;
    if (from_frame && last != DW_OP_stack_value)
        rule_draft_save(draft, number, offset);
    else
        draft->formulas[draft->rule.formula_count++] =
            (struct formula){compile_expression(compiler, operations), number,
                             last != DW_OP_stack_value && last != DW_OP_regx};
}

/* An undefined register counts as unchanged, because libdw calls some that the ABI preserves undefined. Only
 * for the return address does it mean more, and not where windows move, because there it starts undefined. */
static enum rule_kind compile_registers(struct compiler *compiler)
{
    const struct rule *rule = &compiler->draft.rule;
    for (const struct register_run *run = compiler->facts->dwarf; run->count; run++) {
        for (uint8_t at = 0; at < run->count; at++) {
            const uint8_t number = (uint8_t)(run->first + at);
            if (number == compiler->facts->pc && number != rule->return_register)
                continue;
            Dwarf_Op room[3];
            struct operations operations;
            if (dwarf_frame_register(compiler->frame, run->dwarf + at, room, &operations.items,
                                     &operations.count) != 0)
                return RULE_DAMAGED;
            if (operations.count)
                compile_register(compiler, number, operations);
            else if (operations.items && number == rule->return_register &&
                     compiler->facts->chain != CHAIN_OF_WINDOWS)
                return RULE_OUTERMOST;
        }
    }
    return rule->kind;
}

const struct rule *cfi_table_find(const struct cfi_table *table, uint64_t address,
                                  const struct register_facts *facts, struct arena *arena)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!table->cfi || dwarf_cfi_addrframe(table->cfi, address, &frame) != 0)
        return NULL;
    bool is_signal = false;
    const int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    struct compiler compiler = {.frame = frame, .facts = facts, .arena = arena};
    struct rule *rule = &compiler.draft.rule;
    rule->kind = is_signal ? RULE_SIGNAL : RULE_EXACT;
    rule->return_register = register_from_dwarf(facts, (uint64_t)return_column);
    if (rule->return_register == NO_REGISTER || !compile_frame_address(&compiler))
        return rule_of_kind(RULE_DAMAGED);
    const enum rule_kind kind = compile_registers(&compiler);
    return kind == rule->kind ? rule_draft_finish(&compiler.draft, arena) : rule_of_kind(kind);
}
