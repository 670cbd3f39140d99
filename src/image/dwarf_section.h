/* One section of debug information, inflated on demand if it is compressed. Any thread may read it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "image/elf_file.h"

enum section_packing { PACKING_NONE, PACKING_ZLIB, PACKING_ZSTD };

struct dwarf_section {
    uint64_t size; /* once inflated; 0 if the file has no such section */
    enum section_packing packing;
    const struct elf_file *file;
    const struct elf_section *header;
    struct bytes stored; /* after any header of the compression */

    pthread_mutex_t lock;
    struct inflation *inflation; /* how far a compressed section has got */
    const uint8_t *start;
    _Atomic uint64_t ready; /* how many bytes from `start` may be read */
};

/* `name` is the part after ".debug_". Returns false if the section is there but cannot be read. */
bool dwarf_section_init(struct dwarf_section *section, const struct elf_file *file, const char *name);
void dwarf_section_deinit(struct dwarf_section *section);

/* Gives up to `size` bytes: fewer where the section ends, and none where it is damaged. They stay valid until
 * the section ends. A compressed section is inflated only as far as it is read. */
struct bytes dwarf_section_read(struct dwarf_section *section, uint64_t offset, uint64_t size);

/* Inflates the whole section, unless another thread is at work on it. */
void dwarf_section_prefetch(struct dwarf_section *section);

/* Whether another thread is inflating it just now. */
bool dwarf_section_is_busy(struct dwarf_section *section);
