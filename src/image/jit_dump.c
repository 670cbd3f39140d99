#include "image/jit_dump.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sort.h"
#include "image/bundled.h"
#include "image/image_state.h"
#include "image/jit_clock.h"
#include "perfdata/bundle.h"

enum {
    DUMP_MAGIC = 0x4a695444,
    DUMP_NEWEST_VERSION = 2,
    DUMP_HEADER_SIZE = 40,
    DUMP_COUNTS_CYCLES = 1, /* a flag: times come from the processor's own counter */
    ENTRY_HEADER_SIZE = 16,
};

enum entry_type { ENTRY_LOAD, ENTRY_MOVE, ENTRY_LINES };

/* The file, with room to grow, so that many readings share one mapping. */
struct shared_mapping {
    void *start;
    size_t capacity;
    size_t users;
};

/* What one reading of a dump found, which makes one image. */
struct jit_functions {
    ARRAY(struct jit_function) list; /* by offset */
    struct shared_mapping *mapping;
    size_t size;        /* of the file at the time */
    struct arena names; /* copies, where the dump is followed: its process can still overwrite it */
};

/* Moves name a function by the number that its load gave it. */
struct numbered_code {
    uint64_t key;
    struct jit_placement loaded;
};

DEFINE_TABLE(code_table, struct numbered_code, word_key_hash, word_keys_equal);

struct jit_dump {
    struct image_set *set;
    struct image_context *context;
    char *path;
    int32_t pid;
    struct image_facts facts;
    int descriptor; /* -1 once there is no more to read */
    enum byte_order order;
    size_t size;                    /* of the file, when it was last read */
    size_t position;                /* of the first entry that has not been read, or 0 before the header */
    struct shared_mapping *mapping; /* the newest, or NULL */
    struct jit_times times;
    int64_t clock_offset; /* of the process's time namespace */
    const struct image *undecided;
    ARRAY(const struct image *) images; /* held, because later entries refer to earlier ones */

    struct bytes lines; /* they come before the load that they describe */
    uint64_t lines_address;

    ARRAY(struct numbered_code) unindexed; /* most dumps have no moves, and so need no table */
    struct code_table numbered;
};

bool jit_dump_is_announced_by(const struct mmap_record *mmap)
{
    const char *name = strrchr(mmap->path, '/');
    if (!name || !starts_with(name, "/jit-"))
        return false;
    const char *number = name + strlen("/jit-");
    const char *suffix = number + strspn(number, "0123456789");
    return suffix != number && (strcmp(suffix, ".dump") == 0 || strcmp(suffix, ".dump (deleted)") == 0);
}

static bool is_on_monotonic_clock(const struct recording *recording)
{
    ARRAY_FOR_EACH (event, &recording->events) {
        const struct perf_event_attr *attr = &(*event)->attr;
        if (!attr->use_clockid || attr->clockid != CLOCK_MONOTONIC || !attr->sample_id_all ||
            !(attr->sample_type & PERF_SAMPLE_TIME))
            return false;
    }
    return true;
}

static bool process_runs(const struct jit_dump *dump)
{
    const struct provenance *provenance = &dump->context->provenance;
    return !provenance->other_host && host_process_ran_at(dump->pid, provenance->finished);
}

/* A dump may go on after the recording. But every run in a container has the same id, and writes over the
 * dump of the run before, which only times from the same boot can tell apart. */
static bool check_identity(const struct jit_dump *dump, const struct mmap_record *mmap, int descriptor,
                           struct error *error)
{
    const struct provenance *provenance = &dump->context->provenance;
    const bool may_go_on =
        process_runs(dump) || (provenance->this_boot && is_on_monotonic_clock(dump->context->recording));
    const struct file_identity mapped = {.inode = mmap->inode, .generation = mmap->inode_generation};
    const char *doubt = provenance_doubt_file(
        provenance, &mapped, may_go_on ? INT64_MAX : provenance->finished, descriptor, false);
    return !doubt || fail(error, "it %s; put the right one under --symfs", doubt);
}

/* Keeps the first error that says more than "no such file". */
static bool try_path(struct jit_dump *dump, const struct mmap_record *mmap, const char *path, bool supplied,
                     struct error *error)
{
    struct error cause = {0};
    const int descriptor = file_open_stored(path, &cause);
    if (descriptor >= 0) {
        if (jit_file_is_trusted(dump->context, descriptor, &cause) &&
            (supplied || check_identity(dump, mmap, descriptor, &cause))) {
            dump->descriptor = descriptor;
            dump->times.original = supplied ? -1 : descriptor;
            return true;
        }
        close(descriptor);
        fail_in_context(&cause, "%s", path);
    }
    if (error->code == ENOENT && cause.code != ENOENT)
        *error = cause;
    return false;
}

static bool find_file(struct jit_dump *dump, const struct mmap_record *mmap, struct error *error)
{
    if (context_is_bundled(dump->context)) {
        AUTO_FREE char *name = bundled_name(IMAGE_JIT, &dump->facts, BUNDLED_JIT_DUMP);
        dump->descriptor = bundled_descriptor(bundle_find(dump->context->recording->bundle, name), error);
        return dump->descriptor >= 0;
    }
    const char *symfs = dump->context->options.symfs;
    AUTO_FREE char *supplied = symfs ? string_format("%s%s", symfs, dump->path) : NULL;
    AUTO_FREE char *contained = string_format("/proc/%d/root%s", mmap->pid, dump->path);
    AUTO_FREE char *mapped = string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mmap->pid, mmap->start,
                                           mmap->start + mmap->size);
    fail(error, "%s is gone; put a copy under --symfs", dump->path);
    error->code = ENOENT;
    if (supplied && try_path(dump, mmap, supplied, true, error))
        return true;
    return try_path(dump, mmap, dump->path, false, error) ||
           (process_runs(dump) &&
            (try_path(dump, mmap, contained, false, error) || try_path(dump, mmap, mapped, false, error)));
}

struct jit_dump *jit_dump_open(struct image_set *set, const struct mmap_record *mmap)
{
    struct jit_dump *dump = NEW(struct jit_dump);
    *dump = (struct jit_dump){.set = set,
                              .context = image_set_context(set),
                              .path = string_copy(mmap->path),
                              .pid = mmap->pid,
                              .descriptor = -1,
                              .times = {.announced = mmap->time, .original = -1}};
    *strchrnul(strrchr(dump->path, '/'), ' ') = '\0'; /* drops " (deleted)" */
    dump->facts = (struct image_facts){
        .file = dump->path, .identity.inode = mmap->inode, .first = {.pid = mmap->pid, .start = mmap->start}};
    struct error error;
    if (find_file(dump, mmap, &error))
        return dump;
    notice(dump->context->notices, "no names from the jitdump of process %d: %s", mmap->pid, error.message);
    jit_dump_close(dump);
    return NULL;
}

/* Takes NULL. */
static void release_mapping(struct shared_mapping *mapping)
{
    if (!mapping || --mapping->users)
        return;
    munmap(mapping->start, mapping->capacity);
    free(mapping);
}

static void stop_reading(struct jit_dump *dump)
{
    file_close_variable(&dump->descriptor);
    dump->descriptor = -1;
    ARRAY_FREE(&dump->unindexed);
    code_table_deinit(&dump->numbered);
}

void jit_dump_close(struct jit_dump *dump)
{
    if (!dump)
        return;
    stop_reading(dump);
    ARRAY_FOR_EACH (image, &dump->images)
        image_release(*image);
    ARRAY_FREE(&dump->images);
    release_mapping(dump->mapping);
    free(dump->path);
    free(dump);
}

static struct image *add_image(struct jit_dump *dump)
{
    struct image *image = image_set_add_jit_image(dump->set, dump->path, dump->pid);
    image_hold(image);
    ARRAY_PUSH(&dump->images, image);
    return image;
}

static void give_up_on_times(struct jit_dump *dump, const char *reason)
{
    struct image *image = add_image(dump);
    image->state->loaded.trouble = string_copy(reason);
    dump->undecided = image;
}

static bool read_header(struct jit_dump *dump, struct bytes file, struct error *error)
{
    dump->order = load_u32(file.data, ORDER_BIG) == DUMP_MAGIC ? ORDER_BIG : ORDER_LITTLE;
    struct cursor header = cursor_over(file, dump->order);
    const uint32_t magic = cursor_u32(&header);
    const uint32_t version = cursor_u32(&header);
    const uint32_t size = cursor_u32(&header);
    cursor_bytes(&header, 3 * sizeof(uint32_t)); /* machine, padding and pid */
    dump->times.header = cursor_u64(&header);
    const uint64_t flags = cursor_u64(&header);
    if (magic != DUMP_MAGIC || size < DUMP_HEADER_SIZE || size > file.size)
        return fail(error, "it is not a jitdump file");
    if (version > DUMP_NEWEST_VERSION)
        return fail(error, "its version, %" PRIu32 ", is unknown", version);
    if (flags & DUMP_COUNTS_CYCLES)
        give_up_on_times(dump, "their addresses held several functions, and the dump's times are counts of "
                               "cycles; have the runtime use CLOCK_MONOTONIC");
    else if (!is_on_monotonic_clock(dump->context->recording))
        give_up_on_times(dump, "their addresses held several functions, and the recording is not on the "
                               "dump's clock; record with -k monotonic");
    dump->position = size;
    return true;
}

/* The state of one jit_dump_read(). */
struct reading {
    struct jit_dump *dump;
    struct bytes file;
    struct jit_functions *functions;
    struct image *image;
    struct jit_placements *placements;
};

static uint64_t end_of(uint64_t start, uint64_t size)
{
    return start + MIN(size, ~start);
}

static void read_load(struct reading *reading, struct cursor *body, uint64_t time)
{
    struct jit_dump *dump = reading->dump;
    cursor_bytes(body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid, and the address again */
    const uint64_t address = cursor_u64(body);
    const uint64_t size = cursor_u64(body);
    const uint64_t number = cursor_u64(body);
    const char *name = cursor_string(body);
    const struct bytes code = cursor_bytes(body, size);
    if (body->overrun || !size)
        return;
    if (dump->context->recording->is_pipe)
        name = arena_copy_string(&reading->functions->names, name);
    const uint64_t offset = (uint64_t)(code.data - reading->file.data);
    const struct bytes lines = dump->lines_address == address ? dump->lines : (struct bytes){0};
    dump->lines = (struct bytes){0};
    ARRAY_PUSH(&reading->functions->list,
               (struct jit_function){name, offset, address, code, lines, dump->order});
    const struct jit_placement placement = {
        {reading->image, address, end_of(address, size), address - offset}, time, name};
    ARRAY_PUSH(reading->placements, placement);
    ARRAY_PUSH(&dump->unindexed, (struct numbered_code){number, placement});
}

static void read_move(struct reading *reading, struct cursor *body, uint64_t time)
{
    struct jit_dump *dump = reading->dump;
    cursor_bytes(body, 2 * sizeof(uint32_t) + sizeof(uint64_t));
    const uint64_t from = cursor_u64(body);
    const uint64_t to = cursor_u64(body);
    cursor_u64(body); /* the size, which a move cannot change */
    const uint64_t number = cursor_u64(body);
    ARRAY_FOR_EACH (loaded, &dump->unindexed)
        *code_table_intern(&dump->numbered, &loaded->key, NULL) = *loaded;
    dump->unindexed.count = 0;
    const struct numbered_code *code = code_table_find(&dump->numbered, &number);
    if (body->overrun || !code)
        return;
    const struct image_mapping *loaded = &code->loaded.range;
    const uint64_t size = loaded->end - loaded->start;
    const struct image_mapping moved = {loaded->image, to, end_of(to, size),
                                        loaded->bias + to - loaded->start};
    ARRAY_PUSH(reading->placements, (struct jit_placement){{NULL, from, end_of(from, size), 0}, time, NULL});
    ARRAY_PUSH(reading->placements, (struct jit_placement){moved, time, code->loaded.name});
}

static void read_lines(struct jit_dump *dump, struct cursor *body)
{
    dump->lines_address = cursor_u64(body);
    cursor_u64(body); /* their number: what pads the entry is shorter than a line */
    dump->lines = cursor_bytes(body, body->remaining);
}

/* Stops before an entry that is not whole yet. Returns false at one that never will be. */
static bool read_entries(struct reading *reading, struct error *error)
{
    struct jit_dump *dump = reading->dump;
    struct cursor rest = cursor_over(reading->file, dump->order);
    cursor_bytes(&rest, dump->position);
    while (rest.remaining >= ENTRY_HEADER_SIZE) {
        const uint32_t type = cursor_u32(&rest);
        const uint32_t size = cursor_u32(&rest);
        const uint64_t time = cursor_u64(&rest);
        if (size < ENTRY_HEADER_SIZE)
            return fail(error, "it is damaged at byte %zu", dump->position);
        struct cursor body = cursor_over(cursor_bytes(&rest, size - ENTRY_HEADER_SIZE), dump->order);
        if (rest.overrun)
            break;
        dump->times.first = dump->times.first ? dump->times.first : time;
        dump->times.last = time;
        if (type == ENTRY_LOAD)
            read_load(reading, &body, time);
        else if (type == ENTRY_MOVE)
            read_move(reading, &body, time);
        else if (type == ENTRY_LINES)
            read_lines(dump, &body);
        if (body.overrun)
            return fail(error, "it is damaged at byte %zu", dump->position);
        dump->position += size;
    }
    return true;
}

/* The pages past the file's end show what is appended later. Sets errno if it fails. */
static bool map_anew(struct jit_dump *dump, size_t size)
{
    const size_t capacity = dump->mapping ? 2 * size : size;
    uint8_t *start = mmap(NULL, capacity, PROT_READ, MAP_PRIVATE, dump->descriptor, 0);
    if (start == MAP_FAILED)
        return false;
    if (dump->mapping && dump->lines.data) /* they must last as long as the function that gets them */
        dump->lines.data = start + (dump->lines.data - (const uint8_t *)dump->mapping->start);
    release_mapping(dump->mapping);
    dump->mapping = NEW(struct shared_mapping);
    *dump->mapping = (struct shared_mapping){start, capacity, .users = 1};
    return true;
}

/* Returns false, with a notice, if the dump may be another run's. */
static bool settle_clock(struct jit_dump *dump)
{
    const enum jit_clock clock = jit_clock_compare(&dump->context->provenance, &dump->times,
                                                   process_runs(dump) ? dump->pid : 0, &dump->clock_offset);
    if (clock == JIT_CLOCK_SHIFTED)
        give_up_on_times(
            dump, "their addresses held several functions, and the dump's times do not fit the "
                  "recording's, as in a time namespace or after a suspension; report while the process runs");
    if (clock == JIT_CLOCK_FOREIGN)
        notice(dump->context->notices,
               "no names from %s: its times do not fit the recording's. Another run wrote it, or the "
               "process was in a time namespace; then report while it runs",
               dump->path);
    return clock != JIT_CLOCK_FOREIGN;
}

static bool read_news(struct jit_dump *dump, size_t size, struct jit_placements *placements,
                      struct error *error)
{
    if ((!dump->mapping || size > dump->mapping->capacity) && !map_anew(dump, size))
        return fail_with_errno(error, "cannot map it");
    struct reading reading = {
        .dump = dump,
        .file = {dump->mapping->start, size},
        .functions = NEW(struct jit_functions),
        .image = add_image(dump),
        .placements = placements,
    };
    *reading.functions = (struct jit_functions){.mapping = dump->mapping, .size = size};
    dump->mapping->users++;
    reading.image->state->jit_functions = reading.functions;
    reading.image->state->facts.identity = dump->facts.identity;
    reading.image->state->facts.first = dump->facts.first;
    dump->size = size;
    return (dump->position || read_header(dump, reading.file, error)) && read_entries(&reading, error);
}

void jit_dump_read(struct jit_dump *dump, struct jit_placements *placements)
{
    const bool runs = process_runs(dump);
    struct stat status;
    const size_t size = fstat(dump->descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    const size_t earlier = placements->count;
    const bool is_first = !dump->position;
    struct error error;
    bool sound = size <= dump->size || size < DUMP_HEADER_SIZE || read_news(dump, size, placements, &error);
    if (is_first && (runs || dump->times.first) && !dump->undecided && !settle_clock(dump)) {
        placements->count = earlier;
        stop_reading(dump);
        return;
    }
    for (size_t at = earlier; dump->clock_offset && at < placements->count; at++) {
        uint64_t *time = &placements->items[at].time;
        *time -=
            dump->clock_offset > 0 ? MIN(*time, (uint64_t)dump->clock_offset) : (uint64_t)dump->clock_offset;
    }
    if (size < dump->size)
        sound = fail(&error, "it has been truncated");
    if (sound && runs && dump->context->recording->is_pipe)
        return;
    if (sound && (!size || dump->position != size))
        sound = fail(&error, runs ? "it is still being written" : "it is cut short");
    if (!sound)
        notice(dump->context->notices, "%s: %s, so later code has no name, or that of the code it replaced",
               dump->path, error.message);
    stop_reading(dump);
}

bool jit_dump_may_grow(const struct jit_dump *dump)
{
    return dump->descriptor >= 0;
}

const struct image *jit_dump_undecided_image(const struct jit_dump *dump)
{
    return dump->undecided;
}

void jit_functions_destroy(struct jit_functions *functions)
{
    if (!functions)
        return;
    release_mapping(functions->mapping);
    ARRAY_FREE(&functions->list);
    arena_deinit(&functions->names);
    free(functions);
}

struct bytes jit_dump_bytes(const struct image *image)
{
    const struct jit_functions *functions = image->state->jit_functions;
    return functions ? (struct bytes){functions->mapping->start, functions->size} : (struct bytes){0};
}

bool jit_dump_load(const struct image *image)
{
    struct image_state *state = image->state;
    if (!state->jit_functions)
        return state->loaded.trouble; /* an undecided image has that from the start */
    struct symbol_table *table = symbol_table_create(OVERLAP_LATER_WINS, state->context->options.demangle);
    symbol_table_reserve(table, state->jit_functions->list.count);
    ARRAY_FOR_EACH (function, &state->jit_functions->list)
        symbol_table_add(table, &(struct symbol_definition){
                                    .name = function->name,
                                    .start = function->offset,
                                    .size = function->code.size,
                                });
    symbol_table_finish(table);
    state->loaded.symbols.table = table;
    return true;
}

/* The name stands just before the code. If it no longer equals its copy, the file has lost both. */
static bool is_intact(const struct jit_function *function)
{
    const size_t size = strlen(function->name) + 1;
    return memcmp(function->code.data - size, function->name, size) == 0;
}

const struct jit_function *jit_dump_find_function(const struct image *image, uint64_t offset)
{
    const struct jit_functions *functions = image->state->jit_functions;
    if (!functions)
        return NULL;
    const struct jit_function *items = functions->list.items;
    const size_t after = PARTITION_POINT(at, functions->list.count, items[at].offset <= offset);
    const struct jit_function *found = after ? &items[after - 1] : NULL;
    return found && offset - found->offset < found->code.size && is_intact(found) ? found : NULL;
}

bool jit_lines_next(struct cursor *lines, struct jit_line *line)
{
    line->address = cursor_u64(lines);
    line->line = cursor_u32(lines);
    line->column = cursor_u32(lines);
    const char *file = cursor_string(lines);
    if (!line->file || strcmp(file, "\xff") != 0) /* which means "the same again" */
        line->file = file;
    return !lines->overrun;
}
