/*
 * One constant table of facts for each architecture. It is chosen from the input, never from the host.
 * An architecture is one file of this folder, and one row of ARCHITECTURES.
 */
#pragma once

#include "arch/instruction.h"
#include "arch/qemu_target.h"
#include "arch/registers.h"

/* The code through which a binary calls a function whose address is known only at run time: a PLT entry. */
struct stub {
    size_t size;   /* in bytes; 0 if the code is no stub */
    uint64_t slot; /* the address of the word that it jumps through, which a relocation names */
    bool from_got; /* `slot` counts from the GOT register's value */
};

struct arch {
    const char *name;
    const char *machine_pattern; /* an fnmatch(FNM_EXTMATCH) pattern for what `uname -m` prints */
    uint16_t elf_machine;
    uint16_t other_elf_machine; /* or 0 */
    uint8_t word_size;          /* in bytes */

    const struct instruction_set *instruction_set; /* the usual one */
    const struct arch *narrow;         /* the 32-bit programs that its kernel also runs, or NULL */
    const struct qemu_target *targets; /* ends with an empty one; NULL where it is not emulated */

    /* By their bits in perf's masks, each with a space after it. "-" is an unused bit. May be NULL. */
    const char *register_names;
    uint64_t user_registers; /* the mask that perf asks the kernel for with --call-graph dwarf, or 0 */

    const struct register_facts *registers; /* NULL where stacks cannot be unwound */

    /* The letters that follow '$' in the symbols that mark code and data, and are no names; or NULL. */
    const char *mapping_symbols;
    bool thumb_bit;            /* bit 0 of a function's address chooses the instruction set */
    bool function_descriptors; /* a function's symbol may point into .opd, at the address of its code */
    uint32_t got_bias;         /* where not 0, the GOT register points this far into .got */

    uint8_t stub_alignment;
    bool stubs_in_text; /* the linker also puts stubs among the functions */
    /* `code` runs from `address` to the end of its section, in the file's byte order. */
    struct stub (*decode_stub)(struct cursor code, uint64_t address);
};

#define ARCHITECTURES(ROW) \
    ROW(arch_x86_64)       \
    ROW(arch_i386)         \
    ROW(arch_arm)          \
    ROW(arch_arm64)        \
    ROW(arch_ppc)          \
    ROW(arch_ppc64)        \
    ROW(arch_s390x)        \
    ROW(arch_riscv64)      \
    ROW(arch_sparc)        \
    ROW(arch_sparc64)

#define DECLARE_ARCH(name) extern const struct arch name;
ARCHITECTURES(DECLARE_ARCH)

extern const struct arch *const architectures[]; /* ends with NULL */

/* These return NULL for an architecture that has no table. */
const struct arch *arch_from_elf(uint16_t elf_machine, size_t word_size);
const struct arch *arch_from_machine_name(const char *uname_machine); /* takes NULL */

/* Whether one kernel runs the programs of both. */
static inline bool arch_is_related(const struct arch *a, const struct arch *b)
{
    return a == b || a->narrow == b || b->narrow == a;
}
