/*
 * A file that holds raw memory, as a debugger saves it. Nothing in it says what it is, so a recording marks
 * it by its build-id, which is a hash of the contents with a fixed ending.
 */
#pragma once

#include "arch/arm.h"
#include "base/text.h"
#include "image/elf_file.h"

bool build_id_names_memory_dump(const struct build_id *id);

/* Presents the dump as a file with that build-id and one segment of code, in which an address is an offset.
 * The descriptor stays the caller's. Errors hold the cause without a path. */
struct elf_file *memory_dump_open(int descriptor, const struct arch *arch, struct error *error);

/* None if the file cannot be read. */
struct build_id memory_dump_build_id(int descriptor);

/* By offsets in the file. */
struct dump_function {
    uint64_t start;
    uint64_t end;
    enum arm_set set;
};

/* Appends a dump's entry to the body of FEATURE_DUMP_SYMBOLS. `address` is that of the file's start. A file
 * has one architecture, so functions that are not of the same width as most are left out. */
void memory_dump_put_symbols(struct text *feature, const struct build_id *id, uint64_t address,
                             const struct dump_function *functions, size_t count);

/* Gives an open dump the address, architecture and .symtab of its entry, if there is one. The feature must
 * outlive it. */
void memory_dump_take_symbols(struct elf_file *file, struct bytes feature);
