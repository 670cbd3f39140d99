#include "image/dwarf_section.h"

#include <limits.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/huge_heap.h"
#include "base/memory.h"
#include "image/cache.h"
#include "image/section_cache.h"
#include "library/isal.h"
#include "library/zstd.h"

enum {
    COMPRESSION_ZSTD = 2,      /* ELFCOMPRESS_ZSTD, which older C libraries lack */
    HIGHEST_RATIO = 1032,      /* deflate's limit. It keeps a damaged size from exhausting memory */
    HARMLESS_SIZE = 256 << 20, /* zstd has no such limit */
    STREAM_STEP = 64 << 10,    /* fixed, so that what damage leaves does not depend on the order of reads */
};

struct inflation {
    char *cache_path; /* NULL if no copy is kept */
    uint8_t *copy;    /* mapped from there; then the rest is not used */
    uint8_t *bytes;
    struct inflate_state *zlib;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer zstd_input;
    bool failed;
};

/* Object files keep type units in earlier sections of the same name. */
static const struct elf_section *find_last(const struct elf_file *file, const char *prefix, const char *name)
{
    const size_t length = strlen(prefix);
    for (size_t at = file->section_count; at--;) {
        const struct elf_section *section = &file->sections[at];
        if (strncmp(section->name, prefix, length) == 0 && strcmp(section->name + length, name) == 0 &&
            section->type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

static bool read_compression_header(struct dwarf_section *section, const struct elf_file *file,
                                    struct cursor *cursor)
{
    const uint32_t type = cursor_u32(cursor);
    cursor_bytes(cursor, file->word_size - sizeof type);
    section->size = elf_file_read_word(file, cursor);
    elf_file_read_word(file, cursor); /* the alignment */
    section->packing = type == COMPRESSION_ZSTD ? PACKING_ZSTD : PACKING_ZLIB;
    return type == COMPRESSION_ZSTD || type == ELFCOMPRESS_ZLIB;
}

bool dwarf_section_init(struct dwarf_section *section, const struct elf_file *file, const char *name)
{
    *section = (struct dwarf_section){.lock = PTHREAD_MUTEX_INITIALIZER};
    const struct elf_section *standard = find_last(file, ".debug_", name);
    const struct elf_section *found = standard ? standard : find_last(file, ".zdebug_", name);
    if (!found)
        return true;
    section->file = file;
    section->header = found;
    struct cursor cursor = cursor_over(found->bytes, standard ? file->order : ORDER_BIG);
    bool known = true;
    if (!standard) {
        cursor_bytes(&cursor, strlen("ZLIB"));
        section->size = cursor_u64(&cursor);
        section->packing = PACKING_ZLIB;
    } else if (found->flags & SHF_COMPRESSED) {
        known = read_compression_header(section, file, &cursor);
    } else {
        section->ready = section->size = found->bytes.size;
        section->start = found->bytes.data;
    }
    section->stored = cursor_bytes(&cursor, cursor.remaining);
    if (known && !cursor.overrun && found->bytes.size == found->size &&
        section->size <= HARMLESS_SIZE + (uint64_t)section->stored.size * HIGHEST_RATIO)
        return true;
    section->size = 0;
    return false;
}

/* These two go on towards `end`, and return how many bytes are then ready. */

static size_t stream_zlib(const struct dwarf_section *section, struct inflation *inflation, size_t end)
{
    if (!inflation->zlib)
        inflation->zlib = inflate_state_create(section->stored, ISAL_ZLIB);
    struct inflate_state *state = inflation->zlib;
    state->next_out = inflation->bytes + section->ready;
    state->avail_out = (uint32_t)(end - section->ready);
    return isal_inflate(state) == ISAL_DECOMP_OK ? end - state->avail_out : section->ready;
}

static size_t stream_zstd(const struct dwarf_section *section, struct inflation *inflation, size_t end)
{
    ZSTD_inBuffer *input = &inflation->zstd_input;
    if (!inflation->zstd) {
        inflation->zstd = memory_check(ZSTD_createDStream());
        *input = (ZSTD_inBuffer){section->stored.data, section->stored.size, 0};
    }
    /* Linkers write many frames, and a call ends with each. */
    ZSTD_outBuffer output = {inflation->bytes, end, section->ready};
    while (!ZSTD_isError(ZSTD_decompressStream(inflation->zstd, &output, input)) && output.pos < end &&
           input->pos < input->size)
        ;
    return output.pos;
}

static void start_inflation(struct dwarf_section *section)
{
    struct inflation *inflation = section->inflation = NEW(struct inflation);
    inflation->cache_path = section_cache_path(section->file, section->header, section->size);
    inflation->copy = inflation->cache_path ? section_cache_map(inflation->cache_path, section->size) : NULL;
    if (!inflation->copy) {
        section->start = inflation->bytes = huge_heap_allocate(section->size);
        return;
    }
    section->start = inflation->copy;
    section->ready = section->size;
}

/* With the lock held. */
static void inflate_to(struct dwarf_section *section, size_t end)
{
    if (!section->inflation)
        start_inflation(section);
    struct inflation *inflation = section->inflation;
    while (section->ready < end && !inflation->failed) {
        const size_t goal = MIN(section->ready + STREAM_STEP, section->size);
        section->ready =
            (section->packing == PACKING_ZLIB ? stream_zlib : stream_zstd)(section, inflation, goal);
        inflation->failed = section->ready < goal;
    }
}

/* A failure costs only time, and so is not reported. */
static void keep_copy(struct dwarf_section *section)
{
    struct error ignored;
    inflate_to(section, section->size);
    if (!section->inflation->failed)
        cache_store_bytes(section->inflation->cache_path, (struct bytes){section->start, section->size},
                          &ignored);
}

void dwarf_section_deinit(struct dwarf_section *section)
{
    struct inflation *inflation = section->inflation;
    if (!inflation)
        return;
    if (inflation->copy)
        munmap(inflation->copy, section->size);
    else if (inflation->cache_path)
        keep_copy(section);
    if (inflation->zstd)
        ZSTD_freeDStream(inflation->zstd);
    free(inflation->zlib);
    free(inflation->bytes);
    free(inflation->cache_path);
    free(inflation);
}

struct bytes dwarf_section_read(struct dwarf_section *section, uint64_t offset, uint64_t size)
{
    if (offset >= section->size)
        return (struct bytes){0};
    size = MIN(size, section->size - offset);
    if (section->ready < offset + size) {
        pthread_mutex_lock(&section->lock);
        inflate_to(section, offset + size);
        pthread_mutex_unlock(&section->lock);
    }
    return size && offset + size <= section->ready ? (struct bytes){section->start + offset, size}
                                                   : (struct bytes){0};
}

void dwarf_section_prefetch(struct dwarf_section *section)
{
    if (section->ready >= section->size || pthread_mutex_trylock(&section->lock) != 0)
        return;
    inflate_to(section, section->size);
    pthread_mutex_unlock(&section->lock);
}

bool dwarf_section_is_busy(struct dwarf_section *section)
{
    return pthread_mutex_trylock(&section->lock) != 0 || pthread_mutex_unlock(&section->lock) != 0;
}
