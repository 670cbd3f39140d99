#include "branch/bhrb.h"

#include "arch/arch.h"
#include "branch/filter.h"

enum { ENTRY_MISPREDICTED = 1, ENTRY_TARGET = 2 };

static uint64_t address_of(uint64_t entry)
{
    return entry & ~(uint64_t)(ENTRY_MISPREDICTED | ENTRY_TARGET);
}

static bool has_lone_targets(enum bhrb_mode mode)
{
    return mode == BHRB_UNPREDICTABLE || mode == BHRB_UNHINTED;
}

enum bhrb_mode bhrb_mode_of(unsigned ifm, unsigned generation)
{
    static const enum bhrb_mode modes[][4] = {
        {BHRB_ANY, BHRB_CALLS, BHRB_UNPREDICTABLE, BHRB_UNHINTED},
        {BHRB_ANY, BHRB_CALLS, BHRB_INDIRECT_CALLS, BHRB_CONDITIONAL},
    };
    return modes[generation >= 10][ifm % 4];
}

uint64_t bhrb_mode_classes(enum bhrb_mode mode)
{
    enum {
        UNPREDICTABLE = PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_ANY_RETURN |
                        PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_IND_JUMP
    };
    static const uint32_t classes[] = {
        [BHRB_ANY] = PERF_SAMPLE_BRANCH_ANY,
        [BHRB_CALLS] = PERF_SAMPLE_BRANCH_ANY_CALL,
        [BHRB_UNPREDICTABLE] = UNPREDICTABLE,
        [BHRB_UNHINTED] = UNPREDICTABLE,
        [BHRB_INDIRECT_CALLS] = PERF_SAMPLE_BRANCH_IND_CALL,
        [BHRB_CONDITIONAL] = PERF_SAMPLE_BRANCH_COND,
    };
    return classes[mode];
}

/* Whether `entry`, which follows a target, is the branch that went there. A direct branch never is. */
static bool is_source_of_target(uint64_t entry, enum bhrb_mode mode, struct bhrb_code *code)
{
    if (entry & ENTRY_TARGET || !address_of(entry))
        return false;
    struct instruction instruction;
    if (!code->decode(code, address_of(entry), &instruction))
        return !has_lone_targets(mode);
    return !instruction_has_target(&instruction);
}

size_t bhrb_decode(const uint64_t *entries, size_t count, enum bhrb_mode mode, struct bhrb_code *code,
                   struct branch *branches)
{
    size_t written = 0;
    for (size_t at = 0; at < count && entries[at]; at++) {
        const uint64_t entry = entries[at];
        if (!address_of(entry))
            continue;
        struct branch branch = {.prediction =
                                    entry & ENTRY_MISPREDICTED ? PREDICTION_WRONG : PREDICTION_RIGHT};
        if (!(entry & ENTRY_TARGET)) {
            branch.from = address_of(entry);
        } else {
            branch.to = address_of(entry);
            if (at + 1 < count && is_source_of_target(entries[at + 1], mode, code))
                branch.from = address_of(entries[++at]);
        }
        struct instruction instruction;
        if (branch.from && code->decode(code, branch.from, &instruction)) {
            branch.type = branch_type_of(&instruction);
            branch.to = branch.to ? branch.to : instruction.target;
        }
        branches[written++] = branch;
    }
    return written;
}

/* The "a" bit of the BO field, whose place depends on whether the branch tests CR or CTR. */
static bool is_hinted(uint32_t word)
{
    const uint32_t options = word >> 21 & 0x1f;
    return (options & 0x16) == 0x06 || (options & 0x1c) == 0x18;
}

size_t bhrb_encode(const struct branch *branch, uint32_t word, enum bhrb_mode mode, uint64_t entries[2])
{
    struct decoder decoder = decoder_for(&arch_ppc64, ORDER_HOST);
    struct instruction instruction;
    instruction_decode(&decoder, (struct bytes){(const uint8_t *)&word, sizeof word}, branch->from,
                       &instruction);
    if (!(branch_classes_of_instruction(&instruction) & bhrb_mode_classes(mode)))
        return 0;
    const bool is_predictable = !instruction.conditional || (mode == BHRB_UNHINTED && is_hinted(word));
    size_t count = 0;
    if (!instruction_has_target(&instruction))
        entries[count++] = branch->to | ENTRY_TARGET;
    if (!has_lone_targets(mode) || !is_predictable)
        entries[count++] = branch->from;
    if (count && branch->prediction == PREDICTION_WRONG)
        entries[0] |= ENTRY_MISPREDICTED;
    return count;
}
