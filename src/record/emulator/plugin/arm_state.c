#include "record/emulator/plugin/arm_state.h"

#include "arch/arm.h"
#include "base/hash.h"
#include "base/table.h"
#include "record/emulator/plugin/block.h"

enum { WORD = 4, FIRST_WIDE_T32 = 0xe800, CONDITION_ALWAYS = 0xe };

struct hint {
    uint64_t key; /* an address */
    struct decoder decoder;
};

DEFINE_TABLE(hint_table, struct hint, word_key_hash, word_keys_equal);

static struct hint_table hints;

/* Where the lengths of the instructions fit only one set, that set; otherwise NULL. */
static const struct instruction_set *set_by_lengths(const struct qemu_plugin_tb *translation)
{
    for (size_t at = 0; at < qemu_plugin_tb_n_insns(translation); at++) {
        const struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(translation, at);
        const size_t size = qemu_plugin_insn_size(instruction);
        if (size == WORD / 2 || qemu_plugin_insn_vaddr(instruction) % WORD)
            return &isa_t32;
        if (!size || load_u16(qemu_plugin_insn_haddr(instruction), ORDER_LITTLE) < FIRST_WIDE_T32)
            return &isa_a32;
    }
    return NULL;
}

static bool ends_in_branch(const struct qemu_plugin_tb *translation, const struct instruction_set *set)
{
    const struct qemu_plugin_insn *last =
        qemu_plugin_tb_get_insn(translation, qemu_plugin_tb_n_insns(translation) - 1);
    struct instruction decoded;
    return instruction_decode(&(struct decoder){.set = set},
                              (struct bytes){qemu_plugin_insn_haddr(last), WORD}, 0, &decoded) &&
           instruction_is_user_branch(&decoded);
}

/* For the target of an indirect branch. A translation ends at a branch, and A32 code seldom starts with a
 * condition. */
static const struct instruction_set *set_by_meaning(const struct qemu_plugin_tb *translation)
{
    const bool suits_a32 = ends_in_branch(translation, &isa_a32);
    if (suits_a32 != ends_in_branch(translation, &isa_t32))
        return suits_a32 ? &isa_a32 : &isa_t32;
    const uint32_t first =
        load_u32(qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translation, 0)), ORDER_LITTLE);
    return first >> 28 == CONDITION_ALWAYS ? &isa_a32 : &isa_t32;
}

struct decoder arm_state_of(const struct qemu_plugin_tb *translation)
{
    const uint64_t start = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translation, 0));
    const struct hint *hint = hint_table_find(&hints, &start);
    const struct instruction_set *set = set_by_lengths(translation);
    if (hint && (!set || set == hint->decoder.set))
        return hint->decoder;
    return (struct decoder){.set = !set ? set_by_meaning(translation) : set};
}

void arm_state_note(struct decoder decoder, const struct instruction *last, uint64_t address)
{
    const uint64_t next = address + last->length;
    if (last->conditional || instruction_is_call(last) || !instruction_is_user_branch(last))
        hint_table_intern(&hints, &next, NULL)->decoder = decoder;
    if (instruction_has_target(last))
        hint_table_intern(&hints, &last->target, NULL)->decoder =
            arm_decoder(arm_target_set(decoder.set == &isa_t32 ? ARM_T32 : ARM_A32, last));
}
