/* Which parts of an ELF file are code, and in which instruction set. Any thread may read a map. */
#pragma once

#include "arch/instruction.h"

struct elf_file;

/* A position within a run of code that is all in one instruction set, or within data among the code. */
struct code {
    struct bytes bytes;     /* from the position to the end of the run */
    struct bytes before;    /* from the start of the run to the position */
    uint64_t address;       /* of the position: at link time, or where JIT code was first loaded */
    struct decoder decoder; /* ready for an instruction at the position. Data has no set */
    bool guessed;           /* stripped Arm code that no symbol covers: the set is the file's commonest */
};

struct code_map;

/* `debug_file` may be NULL, and serves only if the binary has no .symtab. `binary` must outlive the map. */
struct code_map *code_map_create(const struct elf_file *binary, const struct elf_file *debug_file);
void code_map_destroy(struct code_map *map); /* takes NULL */

/* Fails outside the executable sections, or, in a file with no sections, the executable segments. */
bool code_map_find(const struct code_map *map, uint64_t address, struct code *code);
