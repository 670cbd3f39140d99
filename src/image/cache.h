/*
 * perf's build-id cache, ~/.debug or $PERF_BUILDID_DIR: copies of binaries that outlive a rebuild. An entry
 * is the folder PATH/BUILDID, and .build-id/XX/REST links to it.
 */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define VDSO_NAME "[vdso]"

/* Each does nothing, quickly, when the cache has the entry. `path` is the name that the recording uses.
 * Entries appear whole or not at all, and only their owner can read them. */
bool cache_store_file(int descriptor, const char *path, const struct build_id *id, struct error *error);
bool cache_store_kernel(struct error *error); /* stores nothing while the kernel hides its addresses */
bool cache_store_vdso(struct error *error);

/* Writes a file of our own at `path`, which is in the cache. */
bool cache_store_bytes(char *path, struct bytes bytes, struct error *error);

/* The user's cache, or NULL if the environment names none. The caller frees it. */
char *cache_folder(void);

enum cache_item {
    CACHE_BINARY,
    CACHE_DEBUG_FILE,
    CACHE_VDSO,
    CACHE_KALLSYMS,
    CACHE_LINK, /* before perf 4.8 it led to the binary itself, and not to a folder */
};

/* Where the cache in `folder` would hold an item. `id` must not be empty. The caller frees the result. */
char *cache_item_path(const char *folder, const struct build_id *id, enum cache_item item);

/* The same without the link, which some ways of copying a cache lose. */
char *cache_entry_path(const char *folder, const char *path, const struct build_id *id, enum cache_item item);
