/* The kinds of program that the emulator runs, and how to tell them from an ELF file. */
#pragma once

#include "arch/arch.h"
#include "base/array.h"
#include "base/error.h"

const struct arch *target_arch(const struct qemu_target *target);

/* Returns NULL for an unknown name. */
const struct qemu_target *target_named(const char *name);

/* Whether this machine runs it with no emulator. */
bool target_is_native(const struct qemu_target *target);

/* What an ELF file needs in order to run. */
struct executable {
    const struct qemu_target *target;
    char *loader; /* NULL for a static program */
    ARRAY(char *) libraries;
    bool has_search_path; /* of its own, for libraries */
};

/* Fails for a file that is no program of any target. Deinitialise it in either case. */
bool executable_read(struct executable *program, const char *path, struct error *error);
void executable_deinit(struct executable *program);

#define AUTO_EXECUTABLE __attribute__((cleanup(executable_deinit)))
