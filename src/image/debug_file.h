/* Finding the file that holds what was stripped from a binary. */
#pragma once

#include "image/debuginfod.h"
#include "image/elf_file.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* Any member may be NULL. */
struct debug_search {
    const char *root;   /* put before every path but `cached`: --symfs, or a container's root */
    const char *path;   /* the binary's own path, without the root */
    const char *cached; /* the full path of the `debug` entry in the build-id cache */
    struct debuginfod *debuginfod;
    const struct image *bundled; /* if set, its archive is the only place to look */
};

/*
 * Tries `cached`, /usr/lib/debug/.build-id, the places that .gnu_debuglink implies, /usr/lib/debug/PATH, and
 * debuginfod. A file counts only if it has a .symtab and its build-id, or else the link's CRC, proves that it
 * belongs to `binary`. Returns NULL if there is none. The caller closes the result.
 */
struct elf_file *debug_file_find(const struct elf_file *binary, const struct debug_search *search);

/* Where under `root` debug packages put the file with a build-id. The caller frees the result. */
char *debug_file_path_by_id(const char *root, const struct build_id *id);

/* Unpacks the binary's MiniDebugInfo (.gnu_debugdata), or returns NULL. The caller closes the result. */
struct elf_file *debug_file_embedded(const struct elf_file *binary);
