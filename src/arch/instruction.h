/*
 * One decoder for each instruction set: an instruction's length, and what it does to the flow of control.
 * The decoders keep no state of their own, allocate nothing, and read only the bytes that they are given.
 */
#pragma once

#include "base/cursor.h"

struct arch;

enum { LONGEST_INSTRUCTION = 15 }; /* in bytes, in any set */

enum __attribute__((packed)) instruction_kind {
    INSTRUCTION_PLAIN, /* also a branch that is encoded never to be taken */
    INSTRUCTION_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_RETURN,
    INSTRUCTION_SYSTEM_CALL, /* also a call to a hypervisor or monitor */
    INSTRUCTION_EXCEPTION_RETURN,
    INSTRUCTION_TRAP, /* a breakpoint, a checked trap, or an encoding that is reserved to stay undefined */
};

/* Arm instructions that are no branches, but that a trace unit may report as it reports one. */
enum __attribute__((packed)) instruction_mark {
    MARK_NONE,
    MARK_BARRIER,     /* isb */
    MARK_WAIT,        /* wfi, wfe, wfit, wfet */
    MARK_TRANSACTION, /* tstart */
};

struct instruction {
    uint64_t target; /* of INSTRUCTION_JUMP and INSTRUCTION_CALL, with no Thumb bit; otherwise 0 */
    uint8_t length;  /* in bytes, with any prefix and without the delay slot */
    enum instruction_kind kind;
    enum instruction_mark mark;
    bool exchanges;   /* Arm's blx: `target` is in the other of A32 and T32 */
    bool conditional; /* never set for INSTRUCTION_PLAIN */

    /* A call that is not made to be returned from, so no call stack may push it. It only reads the pc, as
     * `bcl 20,31` does, or it is a SPARC tail call, which shows only if the bytes include the delay slot. */
    bool frameless;

    /* SPARC: the next instruction runs before the branch takes effect. With `annul` it runs only if the
     * branch is conditional and taken. A branch that is never taken is plain, and may still have `annul`. */
    bool delay_slot;
    bool annul;
};

/* Where in a stream of instructions the caller stands. */
struct decoder {
    const struct instruction_set *set; /* NULL for data, or an architecture with no table: nothing decodes */
    uint8_t it_state; /* T32: the architecture's ITSTATE for the next instruction; 0 outside an IT block */
    enum byte_order order; /* of the file, which matters only to a set with CODE_LIKE_DATA */
};

/* How libopcodes prints a set. It is plain data, because only a module links to the library. */
struct opcode_facts {
    const char *machine;       /* as `objdump -m` takes it: the newest, so that every extension decodes */
    const char *intel_machine; /* the same in Intel's syntax, or NULL */
    const char *options;       /* as `objdump -M` takes them, or NULL */
    const char *extensions;    /* a mapping symbol, where the library takes them from nothing else; or NULL */
    bool is_reentrant;         /* most of its targets have static tables and modes */
};

struct instruction_set {
    /* Fills in an instruction that starts out plain, but for its length. Returns that, or 0 if there is no
     * whole instruction. */
    size_t (*decode)(struct decoder *decoder, struct bytes code, uint64_t address,
                     struct instruction *instruction);
    uint64_t address_mask;
    uint8_t alignment;
    uint8_t longest_call; /* in bytes, without prefixes, and with the delay slot */
    enum { CODE_LITTLE, CODE_BIG, CODE_LIKE_DATA } order;
    bool has_delay_slots;
    struct opcode_facts opcodes;

    /* Most sets leave these NULL. */
    bool (*may_start_call)(uint8_t byte);    /* spares a costly decoder most of the search for a call */
    bool (*links_next)(struct bytes before); /* whether they end in what makes a call of the next jump */
    bool (*turns_window)(struct bytes code); /* whether it can trap for a register window, and start anew */
    bool (*is_prefix)(const char *word, size_t length); /* whether the mnemonic goes on after this word */
};

/* For an architecture's usual set, which on Arm is A32. Takes NULL, and then decodes nothing. */
struct decoder decoder_for(const struct arch *arch, enum byte_order order);

/*
 * Decodes the instruction that starts `code` and lies at `address`, and moves `it_state` on to the next one.
 * Fails, with `instruction` zeroed, if the bytes end too soon or their length cannot be told. Outside x86 the
 * length needs no valid opcode, so an unassigned one is plain.
 */
bool instruction_decode(struct decoder *decoder, struct bytes code, uint64_t address,
                        struct instruction *instruction);

/*
 * Whether a call returns to `address`, where the bytes `before` end. LONGEST_INSTRUCTION of them are enough.
 * The address is where execution goes on: with no Thumb bit, and on SPARC 8 past what %o7 holds. Where
 * lengths vary, the end of another instruction can look like a call, so only "no" is certain.
 * `call` may be NULL. If there are several readings, it gets a direct call before an indirect one. It
 * gets an x86 call without its prefixes.
 */
bool instruction_follows_call(struct decoder decoder, struct bytes before, uint64_t address,
                              struct instruction *call);

/* Every instruction of the set starts at a multiple of this. Takes NULL. */
static inline size_t instruction_alignment(const struct instruction_set *set)
{
    return set ? set->alignment : 1;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
    return instruction->kind == INSTRUCTION_CALL || instruction->kind == INSTRUCTION_INDIRECT_CALL;
}

static inline bool instruction_has_target(const struct instruction *instruction)
{
    return instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_CALL;
}

/* Where a call at `address` returns to, and where a branch there goes on if it is not taken. */
static inline uint64_t instruction_fall_through(const struct instruction *instruction, uint64_t address)
{
    const bool has_slot = instruction->delay_slot || instruction->annul;
    return address + (uint64_t)instruction->length * (has_slot ? 2 : 1);
}
