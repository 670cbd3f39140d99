/* Inflated copies of the compressed sections of the system's debug files, in the user's cache. Nearly every
 * profile needs libc's, and inflating them would take most of a short command. */
#pragma once

#include "image/elf_file.h"

/* Where the copy of `section` belongs, which has `size` bytes once inflated. NULL for a section that is not
 * to be kept. The caller frees it. */
char *section_cache_path(const struct elf_file *file, const struct elf_section *section, uint64_t size);

/* Returns NULL unless the copy is there and has that size. The caller unmaps it. */
uint8_t *section_cache_map(const char *path, uint64_t size);
