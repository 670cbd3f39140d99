#include "image/section_cache.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "image/cache.h"
#include "image/debug_file.h"

/* A copy is made of the whole section, of which the command at hand may have needed little. */
enum { LARGEST_KEPT = 64 << 20 };

/* Writing past `ulimit -f` would end the program. */
static uint64_t largest_kept(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    return MIN(limit.rlim_cur, LARGEST_KEPT);
}

/* Other files change with each build, or come from people who could claim libc's build-id. */
static bool is_installed(const char *path, const char *cache)
{
    AUTO_FREE char *cached = string_format("%s/.build-id/", cache);
    return (starts_with(path, DEBUG_FOLDER "/") || starts_with(path, cached)) && !strstr(path, "/../");
}

char *section_cache_path(const struct elf_file *file, const struct elf_section *section, uint64_t size)
{
    AUTO_FREE char *cache = cache_folder();
    if (!cache || !file->path || !file->build_id.size || size > largest_kept() ||
        !is_installed(file->path, cache))
        return NULL;
    return string_format("%s/.inflated/%s/%" PRIu64 "%s", cache, build_id_format(&file->build_id).digits,
                         section->size, section->name);
}

uint8_t *section_cache_map(const char *path, uint64_t size)
{
    struct error ignored;
    AUTO_CLOSE const int descriptor = file_open_regular(path, &ignored);
    size_t found;
    uint8_t *copy = file_map(descriptor, &found);
    if (!copy || found == size)
        return copy;
    munmap(copy, found);
    return NULL;
}
