/*
 * To count a binary as sampled when it was not costs only a copy. So maps are matched with addresses whatever
 * their process and time, which needs no order among the records and no model of fork.
 */
#include "record/binaries.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/sort.h"
#include "base/table.h"
#include "perfdata/encode.h"
#include "record/mapped_file.h"
#include "record/system.h"

enum {
    PAGE_SHIFT = 12,
    RECENT_PAGES = 1 << 10,
    MOST_WATCHED_MAPS =
        64, /* a binary that is mapped more often counts as sampled, which bounds the search */
    WORD = sizeof(uint64_t),
};

enum binary_kind { BINARY_FILE, BINARY_MODULE, BINARY_KERNEL_OR_VDSO };

struct binary {
    struct recorded_file file;
    enum binary_kind kind;
    int descriptor; /* -1 unless it is open */
    size_t map_count;
    bool can_be_cached;
    bool is_sampled;
};

struct known_binary {
    const char *key; /* its build-id or inode, and its path */
    struct binary *binary;
};

DEFINE_TABLE(known_binaries, struct known_binary, string_key_hash, string_keys_equal);

/* A map of a binary that has not been sampled yet. */
struct watched_map {
    uint64_t first_page;
    uint64_t last_page;
    struct binary *binary;
};

struct binaries {
    struct sink sink;
    struct sink *next;
    struct cache_queue *cache;
    int program; /* open, or -1 */
    struct arena arena;
    struct known_binaries known;
    ARRAY(struct watched_map) watched;
    ARRAY(uint64_t) pages;         /* those sampled in the last pass, then those of this one */
    size_t last_pass_pages;        /* kept because a map may be reported one pass after a sample in it */
    uint64_t recent[RECENT_PAGES]; /* filters out most repeats within a pass */
    bool has_stack_dumps;          /* whose callers may be in any binary */
    struct encoder encoder;
};

static bool page_before(const uint64_t *a, const uint64_t *b)
{
    return *a < *b;
}

DEFINE_SORT(sort_pages, uint64_t, page_before);

static void mark_sampled(struct binaries *binaries, struct binary *binary)
{
    if (binary->is_sampled)
        return;
    binary->is_sampled = true;
    if (binary->can_be_cached || binary->kind == BINARY_KERNEL_OR_VDSO) {
        cache_queue_add(binaries->cache, &binary->file, binary->descriptor);
        binary->descriptor = -1;
    }
}

static void open_binary(const struct binaries *binaries, struct binary *binary, const struct mmap_record *map)
{
    const int descriptor = mapped_file_open(map, binaries->program, &binary->file.build_id);
    binary->can_be_cached = descriptor >= 0 && binary->file.build_id.size;
    if (binary->can_be_cached && system_has_files_beyond(descriptor))
        binary->descriptor = descriptor;
    else
        file_close_variable(&descriptor);
}

static struct binary *find_binary(struct binaries *binaries, const struct mmap_record *map)
{
    AUTO_FREE char *name =
        string_format("%s %x:%x %" PRIu64 " %" PRIu64 " %s", build_id_format(&map->build_id).digits,
                      map->device_major, map->device_minor, map->inode, map->inode_generation, map->path);
    const char *key = name;
    const struct known_binary *known = known_binaries_find(&binaries->known, &key);
    if (known)
        return known->binary;

    struct binary *binary = ARENA_NEW(&binaries->arena, struct binary);
    key = arena_copy_string(&binaries->arena, name);
    known_binaries_intern(&binaries->known, &key, NULL)->binary = binary;
    *binary = (struct binary){
        .file = {arena_copy_string(&binaries->arena, map->path), map->mode, .build_id = map->build_id},
        .descriptor = -1,
    };
    if (map->path[0] == '/')
        open_binary(binaries, binary, map);
    else
        binary->kind = map->mode == MODE_KERNEL && !strstr(map->path, "[kernel.kallsyms]")
                           ? BINARY_MODULE
                           : BINARY_KERNEL_OR_VDSO;
    return binary;
}

static bool shows_binary(const struct mmap_record *map)
{
    return map_shows_file(map) ||
           (map->protection & PROT_EXEC && (map->mode == MODE_KERNEL || strcmp(map->path, "[vdso]") == 0));
}

static void foresee_map(struct sink *sink, const struct record *record)
{
    struct mmap_record map;
    if (record_parse_mmap(record, &map) && shows_binary(&map))
        find_binary(CONTAINER_OF(sink, struct binaries, sink), &map);
}

static bool take_map(struct binaries *binaries, const struct record *record, struct error *error)
{
    struct mmap_record map;
    struct record_origin origin;
    if (!record_parse_mmap(record, &map) || !shows_binary(&map) || !record_parse_origin(record, &origin))
        return binaries->next->take(binaries->next, record, error);

    struct binary *binary = find_binary(binaries, &map);
    if (++binary->map_count > MOST_WATCHED_MAPS)
        mark_sampled(binaries, binary);
    if (!binary->is_sampled)
        ARRAY_PUSH(
            &binaries->watched,
            (struct watched_map){map.start >> PAGE_SHIFT, (map.start + map.size - 1) >> PAGE_SHIFT, binary});
    if (map.build_id.size || !binary->file.build_id.size)
        return binaries->next->take(binaries->next, record, error);

    map.build_id = binary->file.build_id;
    binaries->encoder = (struct encoder){record->event, record->time, origin.cpu, binaries->encoder.buffer};
    return sink_take(binaries->next, encode_mmap(&binaries->encoder, &map), error);
}

static void note_address(struct binaries *binaries, uint64_t address)
{
    const uint64_t page = address >> PAGE_SHIFT;
    uint64_t *recent = &binaries->recent[hash_word(0, page) % RECENT_PAGES];
    if (*recent != page) {
        *recent = page;
        ARRAY_PUSH(&binaries->pages, page);
    }
}

static void note_sample(struct binaries *binaries, const struct record *record)
{
    struct sample_fields fields;
    if (!sample_parse(record, &fields))
        return;
    note_address(binaries, fields.ip);
    for (size_t at = 0; at < fields.chain.size; at += WORD)
        note_address(binaries, load_u64(fields.chain.data + at, ORDER_HOST));
    for (size_t at = 0; at < fields.branches.size; at += WORD) /* flags do no harm */
        note_address(binaries, load_u64(fields.branches.data + at, ORDER_HOST));
    binaries->has_stack_dumps |= fields.user_stack.size > 0;
}

static bool take(struct sink *sink, const struct record *record, struct error *error)
{
    struct binaries *binaries = CONTAINER_OF(sink, struct binaries, sink);
    if (record->type == PERF_RECORD_MMAP2)
        return take_map(binaries, record, error);
    if (record->type == PERF_RECORD_SAMPLE)
        note_sample(binaries, record);
    return binaries->next->take(binaries->next, record, error);
}

static bool has_page_in(const uint64_t *pages, size_t count, const struct watched_map *map)
{
    const size_t first = PARTITION_POINT(at, count, pages[at] < map->first_page);
    return first < count && pages[first] <= map->last_page;
}

static bool end_pass(struct sink *sink, struct error *error)
{
    struct binaries *binaries = CONTAINER_OF(sink, struct binaries, sink);
    uint64_t *older = binaries->pages.items;
    uint64_t *newer = older + binaries->last_pass_pages;
    const size_t newer_count = binaries->pages.count - binaries->last_pass_pages;
    sort_pages(newer, newer_count);

    size_t kept = 0;
    ARRAY_FOR_EACH (map, &binaries->watched) {
        if ((binaries->has_stack_dumps && map->binary->file.mode != MODE_KERNEL) ||
            has_page_in(newer, newer_count, map) || has_page_in(older, binaries->last_pass_pages, map))
            mark_sampled(binaries, map->binary);
        if (!map->binary->is_sampled)
            binaries->watched.items[kept++] = *map;
    }
    binaries->watched.count = kept;

    memmove(older, newer, newer_count * sizeof *newer);
    binaries->pages.count = binaries->last_pass_pages = newer_count;
    memset(binaries->recent, 0, sizeof binaries->recent);
    return binaries->next->end_pass(binaries->next, error);
}

struct binaries *binaries_create(struct sink *next, const char *program, enum cache_timing timing,
                                 struct notices *notices)
{
    struct binaries *binaries = NEW(struct binaries);
    binaries->sink = (struct sink){take, end_pass, foresee_map};
    binaries->next = next;
    binaries->program = program ? file_open_regular(program, &(struct error){0}) : -1;
    binaries->cache = cache_queue_create(timing, notices);
    ARRAY_RESERVE(&binaries->pages, RECENT_PAGES);
    return binaries;
}

void binaries_destroy(struct binaries *binaries)
{
    cache_queue_destroy(binaries->cache);
    ARRAY_FOR_EACH (known, &binaries->known)
        file_close_variable(&known->binary->descriptor);
    file_close_variable(&binaries->program);
    known_binaries_deinit(&binaries->known);
    ARRAY_FREE(&binaries->watched);
    ARRAY_FREE(&binaries->pages);
    encoder_deinit(&binaries->encoder);
    arena_deinit(&binaries->arena);
    free(binaries);
}

struct sink *binaries_sink(struct binaries *binaries)
{
    return &binaries->sink;
}

void binaries_list(const struct binaries *binaries, struct writer *writer)
{
    ARRAY_FOR_EACH (known, &binaries->known) {
        const struct binary *binary = known->binary;
        if (binary->is_sampled && binary->file.build_id.size && binary->kind != BINARY_KERNEL_OR_VDSO)
            writer_add_build_id(writer, &binary->file);
    }
}
