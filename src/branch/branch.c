#include "branch/branch.h"

#include "arch/arch.h"

/* The flags are C bit-fields. A little-endian compiler fills the word from the bottom, and a big-endian one
 * from the top, so one layout is no byte swap of the other. */
struct field {
    unsigned start;
    unsigned width;
};

static const struct field mispredicted = {0, 1}, predicted = {1, 1}, in_transaction = {2, 1},
                          aborted = {3, 1}, cycles = {BRANCH_CYCLES_START, BRANCH_CYCLES_WIDTH},
                          type_field = {20, 4}, speculation_field = {24, 2}, new_type = {26, 4},
                          privilege = {30, 3}, not_taken = {33, 1};

static inline unsigned shift_of(struct field field, enum byte_order order)
{
    return order == ORDER_LITTLE ? field.start : 64 - field.start - field.width;
}

static inline unsigned get(uint64_t flags, struct field field, enum byte_order order)
{
    return (unsigned)(flags >> shift_of(field, order)) & ((1U << field.width) - 1);
}

static inline uint64_t put(unsigned value, struct field field, enum byte_order order)
{
    return (uint64_t)(value & ((1U << field.width) - 1)) << shift_of(field, order);
}

/* Member by member: a compound literal is put together on the stack, and reading that back stalls. */
__attribute__((always_inline)) static inline void decode(const uint8_t *entry, enum byte_order order,
                                                         struct branch *branch)
{
    const uint64_t flags = load_u64(entry + 2 * sizeof(uint64_t), order);
    const uint64_t from = load_u64(entry, order);
    const uint64_t to = load_u64(entry + sizeof(uint64_t), order);
    memset(branch, 0, sizeof *branch);
    branch->from = from;
    branch->to = to;
    if (!flags)
        return;
    const unsigned type = get(flags, type_field, order);
    const unsigned level = get(flags, privilege, order);
    branch->cycles = (uint16_t)get(flags, cycles, order);
    branch->type = (enum branch_type)(type == BRANCH_EXTENDED ? type + get(flags, new_type, order) : type);
    branch->prediction = get(flags, predicted, order)      ? PREDICTION_RIGHT
                         : get(flags, mispredicted, order) ? PREDICTION_WRONG
                                                           : PREDICTION_UNKNOWN;
    branch->speculation = (enum branch_speculation)get(flags, speculation_field, order);
    branch->privilege = level <= PRIVILEGE_HYPERVISOR ? (enum branch_privilege)level : PRIVILEGE_UNKNOWN;
    branch->in_transaction = get(flags, in_transaction, order);
    branch->aborted = get(flags, aborted, order);
    branch->not_taken = get(flags, not_taken, order);
}

/* Two copies, so that every shift is a constant. */
void branch_decode_into(const uint8_t *entry, enum byte_order order, struct branch *branch)
{
    if (order == ORDER_LITTLE)
        decode(entry, ORDER_LITTLE, branch);
    else
        decode(entry, ORDER_BIG, branch);
}

struct branch branch_decode(const uint8_t *entry, enum byte_order order)
{
    struct branch branch;
    branch_decode_into(entry, order, &branch);
    return branch;
}

static uint64_t encode_flags(const struct branch *branch, enum byte_order order)
{
    const unsigned type = MIN(branch->type, BRANCH_EXTENDED);
    return put(branch->prediction == PREDICTION_WRONG, mispredicted, order) |
           put(branch->prediction == PREDICTION_RIGHT, predicted, order) |
           put(branch->in_transaction, in_transaction, order) | put(branch->aborted, aborted, order) |
           put(branch->cycles, cycles, order) | put(type, type_field, order) |
           put(branch->speculation, speculation_field, order) | put(branch->type - type, new_type, order) |
           put(branch->privilege, privilege, order) | put(branch->not_taken, not_taken, order);
}

/* Whether nothing is known but its ends, as for most branches of a trace. */
static inline bool is_bare(const struct branch *branch)
{
    return !(branch->cycles | branch->type | branch->prediction | branch->speculation | branch->privilege |
             branch->in_transaction | branch->aborted | branch->not_taken);
}

void branch_encode(const struct branch *branch, enum byte_order order, uint8_t *entry)
{
    const uint64_t flags = is_bare(branch) ? 0 : encode_flags(branch, order);
    store_u64(entry, branch->from, order);
    store_u64(entry + sizeof(uint64_t), branch->to, order);
    store_u64(entry + 2 * sizeof(uint64_t), flags, order);
}

enum branch_type branch_type_of(const struct instruction *instruction)
{
    static const enum branch_type types[][2] = {
        [INSTRUCTION_PLAIN] = {BRANCH_UNKNOWN, BRANCH_UNKNOWN},
        [INSTRUCTION_JUMP] = {BRANCH_UNCONDITIONAL, BRANCH_CONDITIONAL},
        [INSTRUCTION_CALL] = {BRANCH_CALL, BRANCH_CONDITIONAL_CALL},
        [INSTRUCTION_INDIRECT_JUMP] = {BRANCH_INDIRECT, BRANCH_CONDITIONAL},
        [INSTRUCTION_INDIRECT_CALL] = {BRANCH_INDIRECT_CALL, BRANCH_CONDITIONAL_CALL},
        [INSTRUCTION_RETURN] = {BRANCH_RETURN, BRANCH_CONDITIONAL_RETURN},
        [INSTRUCTION_SYSTEM_CALL] = {BRANCH_SYSTEM_CALL, BRANCH_SYSTEM_CALL},
        [INSTRUCTION_EXCEPTION_RETURN] = {BRANCH_EXCEPTION_RETURN, BRANCH_EXCEPTION_RETURN},
        [INSTRUCTION_TRAP] = {BRANCH_UNKNOWN, BRANCH_UNKNOWN},
    };
    return types[instruction->kind][instruction->conditional];
}

const char *branch_type_name(enum branch_type type, const struct arch *arch)
{
    static const char *const names[] = {
        "N/A",        "COND",       "UNCOND",   "IND",    "CALL",   "IND_CALL", "RET",    "SYSCALL",
        "SYSRET",     "COND_CALL",  "COND_RET", "ERET",   "IRQ",    "SERROR",   "NO_TX",  "FAULT_ALGN",
        "FAULT_DATA", "FAULT_INST", "ARCH_1",   "ARCH_2", "ARCH_3", "ARCH_4",   "ARCH_5",
    };
    static const char *const arm64_names[] = {
        "ARM64_FIQ", "ARM64_DEBUG_HALT", "ARM64_DEBUG_EXIT", "ARM64_DEBUG_INST", "ARM64_DEBUG_DATA",
    };
    if (type >= COUNT_OF(names))
        return names[BRANCH_UNKNOWN];
    if (type >= BRANCH_ARM64_FIQ && arch == &arch_arm64)
        return arm64_names[type - BRANCH_ARM64_FIQ];
    return names[type];
}

const char *branch_speculation_name(enum branch_speculation speculation)
{
    static const char *const names[] = {"N/A", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
                                        "SPEC_CORRECT_PATH"};
    return names[speculation];
}
